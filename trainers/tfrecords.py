"""Tang et al.'s model, streamed from TFRecords to every device, and exported with its decoder.

python trainers/tfrecords.py 'books-*.tfrecord' OUT

Each record is one document: a tf.train.Example whose feature "sentences" lists them in order.
Afterwards, `skipthought generate OUT "It was late."` needs nothing but that folder.
"""

import sys

import keras
import tensorflow as tf

import skipthought_tf as st

FEATURES = {"sentences": tf.io.RaggedFeature(tf.string)}
HELD_OUT_DOCUMENTS = 2


def sentences(records: tf.data.Dataset) -> tf.data.Dataset:
    """Return one string for each sentence, and an empty one after each document."""
    documents = records.map(lambda record: tf.io.parse_single_example(record, FEATURES))
    return documents.map(lambda document: tf.concat([document["sentences"], [""]], 0)).unbatch()


pattern, out = sys.argv[1:]
records = tf.data.TFRecordDataset(sorted(tf.io.gfile.glob(pattern)))
held_out = sentences(records.take(HELD_OUT_DOCUMENTS))
text = sentences(records.skip(HELD_OUT_DOCUMENTS).shuffle(100))  # Documents, never sentences.

config = st.preset("bi-T-skip", softmax="sampled")
vocabulary = st.make_vocabulary(text, config)
with tf.distribute.MirroredStrategy().scope():
    model = st.build_model(config, vocabulary, text)
    model.compile(keras.optimizers.AdamW(config.learning_rate))
model.fit(
    st.make_dataset(text, vocabulary, config),
    validation_data=st.make_dataset(held_out, vocabulary, config),
    epochs=3,
    callbacks=[
        keras.callbacks.EarlyStopping(restore_best_weights=True),
        keras.callbacks.CSVLogger(f"{out}.csv"),
    ],
)
print(st.export_encoder(model, vocabulary, out, with_decoder=True))

"""A model of your own, from the parts, with a stock Keras optimizer and callback.

python trainers/custom.py TEXT OUT
"""

import sys

import keras

import skipthought_tf as st

text, out = sys.argv[1:]
corpus = st.prepare_corpus(text, f"{out}-corpus")
config = st.preset("bi-N-skip", batch_size=64, max_length=20)
vocabulary = st.make_vocabulary(corpus, config)

encoder = st.Encoder(len(vocabulary), embedding_dimension=64, units=64, depth=2)
model = st.SkipThought(encoder, config.offsets, decoder_units=128, sampled_words=512, clip_norm=10)
model.compile(keras.optimizers.AdamW(0.002))
model.fit(
    st.make_dataset(corpus, vocabulary, config),
    validation_data=st.make_dataset(corpus, vocabulary, config, "validation"),
    epochs=3,
    callbacks=[keras.callbacks.EarlyStopping(restore_best_weights=True)],
    shuffle=False,
)
print(st.export_encoder(encoder, vocabulary, out))

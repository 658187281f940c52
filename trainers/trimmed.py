"""Tang et al.'s bi-T-skip through `model.fit`, on all local GPUs.

The sampled softmax is ours, and three times as fast. Leave it out for the paper's exact loss.

python trainers/trimmed.py TEXT VECTORS OUT
"""

import sys

import tensorflow as tf

import skipthought_tf as st

text, vector_file, out = sys.argv[1:]
corpus = st.prepare_corpus(text, f"{out}-corpus")
vectors = st.read_word_vectors(vector_file)
config = st.preset("bi-T-skip", softmax="sampled", embedding_dimension=vectors.vectors.shape[1])
vocabulary = st.make_vocabulary(corpus, config)

with tf.distribute.MirroredStrategy().scope():
    model = st.build_model(config, vocabulary, corpus, vectors)
    model.compile(st.build_optimizer(config))

model.fit(
    st.make_dataset(corpus, vocabulary, config),
    validation_data=st.make_dataset(corpus, vocabulary, config, "validation"),
    shuffle=False,
)
print(st.export_encoder(model, vocabulary, out, with_decoder=True))

"""The whole default model through `model.fit`.

python trainers/default.py TEXT VECTORS OUT
"""

import sys

import skipthought_tf as st

text, vector_file, out = sys.argv[1:]
corpus = st.prepare_corpus(text, f"{out}-corpus")
vectors = st.read_word_vectors(vector_file)
config = st.preset("default", embedding_dimension=vectors.vectors.shape[1])
vocabulary = st.make_vocabulary(corpus, config)

model = st.build_model(config, vocabulary, corpus, vectors)
model.compile(st.build_optimizer(config))
model.fit(st.make_dataset(corpus, vocabulary, config), shuffle=False)
print(st.export_encoder(model.backbone, vocabulary, out))

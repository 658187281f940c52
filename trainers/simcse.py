"""An objective of your own: unsupervised SimCSE (Gao, Yao and Chen, 2021).

python trainers/simcse.py TEXT OUT
"""

import sys

import tensorflow as tf

import skipthought_tf as st


class SimCSE(st.Objective):
    """Dropout gives each sentence two vectors, and the first must pick out the second."""

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> tuple[tf.Tensor, tf.Tensor]:
        a, b = (tf.nn.l2_normalize(self(batch, training=True), 1) for _ in range(2))
        real = tf.cast(batch["ids"][:, 0] != 0, tf.float32)  # An epoch's last batch has empty rows.
        logits = a @ tf.transpose(b) / 0.05 - 1e9 * (1 - real)
        losses = -tf.linalg.diag_part(tf.nn.log_softmax(logits))
        return tf.reduce_sum(real * losses), tf.reduce_sum(real)


text, out = sys.argv[1:]
corpus = st.prepare_corpus(text, f"{out}-corpus")
config = st.preset("bi-T-skip")
vocabulary = st.make_vocabulary(corpus, config)

encoder = st.Encoder(len(vocabulary), config.embedding_dimension, config.encoder_units, dropout=0.1)
model = SimCSE(encoder)
model.compile(st.build_optimizer(config))
model.fit(st.make_dataset(corpus, vocabulary, config), shuffle=False)
print(st.export_encoder(encoder, vocabulary, out))

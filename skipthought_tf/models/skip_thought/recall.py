"""A loss that keeps a sentence's own words in its vector."""

import tensorflow as tf

from skipthought_tf.models.contrastive import centred, gather_replicas
from skipthought_tf.text.vocabulary import PADDING


def recall_loss(
    vectors: tf.Tensor, ids: tf.Tensor, kernel: tf.Tensor, embeddings: tf.Variable
) -> tf.Tensor:
    """Return `-sum log softmax_w((z_i - mean z) kernel . e_w)` over each sentence's words w.

    The softmax is over the distinct words of all replicas' batches. No gradient reaches `e`.
    """
    all_ids = gather_replicas(ids)
    queries = centred(vectors, all_ids[:, 0] != PADDING) @ kernel
    # Sorted and masked, since XLA cannot compile the shape that `tf.unique` would give.
    words = tf.sort(tf.reshape(all_ids, [-1]))
    is_first = words > tf.pad(words[:-1], [[1, 0]], constant_values=PADDING)
    logits = tf.matmul(queries, tf.stop_gradient(tf.gather(embeddings, words)), transpose_b=True)
    log_probabilities = tf.nn.log_softmax(tf.where(is_first, logits, -1e9))
    places = tf.reshape(tf.searchsorted(words, tf.reshape(ids, [-1])), tf.shape(ids))
    own = tf.gather(log_probabilities, places, batch_dims=1)
    return -tf.reduce_sum(tf.where(ids != PADDING, own, 0.0))

"""What the contrastive losses share. Each replica compares its rows with those of all replicas."""

import tensorflow as tf


def contrastive_loss(
    queries: tf.Tensor,
    candidates: tf.Tensor,
    positive: tf.Tensor,
    allowed: tf.Tensor,
    temperature: float,
) -> tf.Tensor:
    """Return `-sum log softmax_j(queries_i . candidates_j / temperature)` over `positive` (i, j).

    The softmax is over the `allowed` j. Both masks are, or broadcast to, `[queries, candidates]`.
    """
    logits = tf.matmul(queries / temperature, candidates, transpose_b=True)
    log_probabilities = tf.nn.log_softmax(tf.where(allowed, logits, -1e9))
    return -tf.reduce_sum(tf.where(positive, log_probabilities, 0.0))


def centred(vectors: tf.Tensor, real: tf.Tensor) -> tf.Tensor:
    """Subtract the mean of all replicas' rows that are `real`, which is a mask over those rows."""
    weights = tf.cast(real, tf.float32)[:, tf.newaxis]
    total = tf.reduce_sum(gather_replicas(vectors) * weights, axis=0)
    return vectors - total / tf.maximum(tf.reduce_sum(weights), 1)


def gather_replicas(values: tf.Tensor) -> tf.Tensor:
    """Return the rows of all replicas, in order."""
    replica = tf.distribute.get_replica_context()
    if replica.num_replicas_in_sync == 1:
        return values
    # A batch's own tensors have no device, and a worker with one replica needs one to gather to.
    return replica.all_gather(tf.identity(values), axis=0)

"""Stored models and indexes hold FarmHash fingerprints, which must be those of TensorFlow."""

import random

import farmhash
import tensorflow as tf

from skipthought_tf.text.vocabulary import HASH_BUCKETS, hash_bucket


def test_a_fingerprint_is_tensorflows_at_every_length():
    """FarmHash changes method at 4, 8, 16, 32 and 64 bytes, and then works in blocks of 64."""
    draw = random.Random(0)
    values = [draw.randbytes(length) for length in [*range(600), 100_003]]
    expected = tf.fingerprint(values, "farmhash64").numpy().view("<u8")[:, 0]
    assert list(map(farmhash.Fingerprint64, values)) == expected.tolist()


def test_a_tokens_bucket_is_the_graphs():
    tokens = ["", "a\0b", *("aé東😀"[n % 4] * n for n in range(1, 100))]
    expected = tf.strings.to_hash_bucket_fast(tokens, HASH_BUCKETS)
    assert hash_bucket(tokens).tolist() == expected.numpy().tolist()

"""From settings to Keras objects."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.models.adam import Adam
from skipthought_tf.models.encoder import Encoder
from skipthought_tf.models.objective import Objective
from skipthought_tf.models.quick_thought import QuickThought
from skipthought_tf.models.skip_thought import SkipThought
from skipthought_tf.models.word_bags import WordVectorBag
from skipthought_tf.text.vocabulary import Vocabulary


def build_encoder(config: Config, vocabulary: Vocabulary) -> Encoder:
    """The untrained encoder that `config` describes."""
    wants_static_shapes = config.xla or bool(tf.config.list_logical_devices("GPU"))
    return Encoder(
        len(vocabulary),
        embedding_dimension=config.embedding_dimension,
        units=config.encoder_units,
        depth=config.encoder_layers,
        bidirectional=config.bidirectional,
        connection=config.connection,
        kind=config.encoder,
        variant=config.gru,
        train_embeddings=config.train_embeddings,
        packed=config.layout == "packed" or (config.layout == "auto" and not wants_static_shapes),
        dtype=config.precision,
    )


def build_model(config: Config, vocabulary: Vocabulary) -> Objective:
    """The untrained model that `config` describes, ready for `compile`."""
    encoder = build_encoder(config, vocabulary)
    common: dict[str, Any] = {
        "clip_value": config.clip_value,
        "clip_norm": config.clip_norm,
        "dtype": config.precision,
    }
    if not config.decodes:
        bag = None
        if config.word_vector_share:
            bag = WordVectorBag(len(vocabulary), config.embedding_dimension, packed=encoder.packed)
        return QuickThought(encoder, config.context, config.temperature, bag, **common)
    return SkipThought(
        encoder,
        config.offsets,
        share_decoder=config.objective != "skip-thought",
        decoder_units=config.decoder_units,
        decoder_depth=config.decoder_layers,
        sampled_words=config.sampled_words if config.softmax == "sampled" else 0,
        seed=config.seed,
        **common,
    )


def build_optimizer(config: Config) -> keras.Optimizer:
    """Adam: exact with the full softmax, as in the papers, and otherwise lazy."""
    exact = config.decodes and config.softmax == "full"
    return Adam(config.learning_rate, config.decay_steps, lazy=not exact)

"""The encoder and the model that a `Config` describes, with their initial weights."""

import itertools
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.expansion import vectors_in
from skipthought_tf.models.precision import dtype_policy
from skipthought_tf.models.skip_thought.encoder import Encoder
from skipthought_tf.models.skip_thought.model import SkipThought
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import WordVectors

logger = logging.getLogger(__name__)


def build_encoder(config: Config, lexicon: Lexicon, packed: bool) -> Encoder:
    """Return the untrained encoder, with the lexicon's word vectors if it has any."""
    cudnn = config.gru == "kiros" and not config.layer_norm
    if config.xla and cudnn and tf.config.list_logical_devices("GPU"):
        raise SkipThoughtError("On a GPU gru=kiros uses cuDNN, which xla=true cannot compile.")
    encoder = Encoder(
        len(lexicon.vocabulary),
        embedding_dimension=config.embedding_dimension,
        units=config.encoder_units,
        depth=config.encoder_layers,
        bidirectional=config.bidirectional,
        connection=config.connection,
        kind=config.encoder,
        variant=config.gru,
        layer_norm=config.layer_norm,
        train_embeddings=config.train_embeddings,
        packed=packed,
        dtype=dtype_policy(config),
    )
    if config.embeddings == "pretrained" and lexicon.vectors:
        set_embeddings(encoder, lexicon.vocabulary, lexicon.vectors, config.embedding_scale)
    return encoder


def build_skip_thought(
    config: Config, backbone: Backbone, lexicon: Lexicon, **kwargs: Any
) -> SkipThought:
    """Return the untrained model around a backbone."""
    model = SkipThought(
        backbone,
        config.offsets,
        share_decoder=config.objective != "skip-thought",
        decoder_units=config.decoder_units,
        decoder_depth=config.decoder_layers,
        sampled_words=config.sampled_words if config.softmax == "sampled" else 0,
        seed=config.seed,
        contrast_weight=config.contrast_weight,
        temperature=config.temperature,
        recall_weight=config.recall_weight,
        **kwargs,
    )
    # Otherwise the decoder spends its first few hundred steps on learning word frequencies.
    model.softmax.bias.assign(lexicon.log_unigram())
    if config.output_start == "embeddings":
        model.softmax.start_from(model.word_table().numpy())
    for cell in itertools.chain(*(decoder.cells for decoder in model.decoders)):
        for kernel in (cell.gate_condition_kernel, cell.candidate_condition_kernel):
            kernel.assign(config.condition_scale * kernel)
    return model


def config_of(model: SkipThought) -> Config | None:
    """Return the settings that would build a model of this shape, or None if there are none."""
    encoder, offsets = model.encoder, model.offsets
    parts = len(model.backbone.parts) if model.backbone else 1
    if type(encoder) is not Encoder or encoder.own_layers() or model.has_own_cell or parts > 1:
        return None
    both_sides = "neighbourhood" if model.share_decoder else "skip-thought"
    settings = {
        "objective": "trimmed" if min(offsets) > 0 else both_sides,
        "context": max(map(abs, offsets)),
        "embedding_dimension": encoder.embedding_dimension,
        "train_embeddings": encoder.train_embeddings,
        "encoder": encoder.kind,
        "encoder_units": encoder.units,
        "encoder_layers": encoder.depth,
        "bidirectional": encoder.bidirectional,
        "connection": encoder.connection,
        "gru": encoder.variant,
        "layer_norm": encoder.layer_norm,
        "decoder_units": model.decoder_units,
        "decoder_layers": model.decoder_depth,
        "softmax": "sampled" if model.sampled_words else "full",
        "sampled_words": model.sampled_words or Config.sampled_words,
        "contrast_weight": model.contrast_weight,
        "recall_weight": model.recall_weight,
        "temperature": model.temperature,
        "clip_value": model.clip_value,
        "clip_norm": model.clip_norm,
    }
    config = Config().updated(settings)
    decoders = len(offsets) if config.objective == "skip-thought" else 1
    return config if (config.offsets, decoders) == (offsets, len(model.decoders)) else None


def set_embeddings(
    encoder: Encoder, vocabulary: Vocabulary, vectors: WordVectors, scale: float
) -> None:
    """Start the embeddings from pretrained vectors, as in section 2.4 of Tang et al.

    Words that have none keep their random rows. Unless `scale` is 0, both kinds of row are
    rescaled so that it is their root mean square.
    """
    table = encoder.word_vectors()
    ids, rows = vectors_in(vocabulary, vectors)
    if rows.shape[1] != encoder.embedding_dimension:
        raise SkipThoughtError(
            f"The word vectors have {rows.shape[1]} dimensions, and the encoder was built "
            f"with embedding_dimension={encoder.embedding_dimension}."
        )
    if scale:
        table, rows = (scale * each / np.sqrt(np.mean(each**2)) for each in (table, rows))
    table[ids] = rows
    encoder.embeddings.assign(table)


def expect_word_vectors(encoder: Encoder) -> Callable[[], None]:
    """Return a check, to run before training, that the embeddings have been set since now."""
    random_sum = encoder.word_vectors().sum()

    def check() -> None:
        if encoder.word_vectors().sum() != random_sum:
            return
        cause = (
            "The settings ask for pretrained embeddings, and none were loaded. Give build_model "
            'the corpus, call set_word_vectors, or set embeddings="random".'
        )
        if not encoder.train_embeddings:
            raise SkipThoughtError(f"{cause} They are frozen, so they would stay noise.")
        logger.warning(f"Warning: {cause} They start at random.")

    return check

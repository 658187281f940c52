"""Which parts, objective and batches a `Config` asks for. A new model is entered here."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.examples import Examples
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.layers.tokenizer import Tokenizer
from skipthought_tf.models.backbone import Backbone, Origin, Scaled
from skipthought_tf.models.objective import Objective
from skipthought_tf.models.part import Part
from skipthought_tf.models.quick_thought.batches import RunBatches
from skipthought_tf.models.quick_thought.build import (
    build_hashed_bag,
    build_word_vector_bag,
    hashed_bag_share,
)
from skipthought_tf.models.quick_thought.model import QuickThought
from skipthought_tf.models.search.batches import ClozeBatches
from skipthought_tf.models.search.build import build_stem_bag
from skipthought_tf.models.search.cloze import Cloze
from skipthought_tf.models.skip_thought.batches import NeighbourBatches
from skipthought_tf.models.skip_thought.build import (
    build_encoder,
    build_skip_thought,
    expect_word_vectors,
)
from skipthought_tf.models.skip_thought.encoder import Encoder


def build_backbone(config: Config, lexicon: Lexicon, sample: Sequence[str] = ()) -> Backbone:
    """Return the untrained backbone for a corpus's words. `sample` is text from that corpus."""
    parts, shares = zip(*_parts_and_shares(config, lexicon), strict=True)
    for part in parts:
        part.has_siblings = len(parts) > 1
    if config.decodes and len(parts) == 1:  # The papers do not normalise their vectors.
        scaled = [Scaled(parts[0])]
    else:
        norms = (math.sqrt(share / sum(shares)) for share in shares)
        scaled = [Scaled(part, norm) for part, norm in zip(parts, norms, strict=True)]
    backbone = Backbone(Tokenizer(lexicon.vocabulary, hash_unknown=True), scaled)
    backbone.origin = Origin(
        sample,
        lexicon.vectors,
        config.expansion_size,
        lambda vocabulary: dataclasses.replace(lexicon, vocabulary=vocabulary).word_weights(),
        settings=vars(config),
    )
    if isinstance(parts[0], Encoder) and config.embeddings == "pretrained" and not lexicon.vectors:
        backbone.origin.check_before_training = expect_word_vectors(parts[0])
    return backbone


def build_objective(
    config: Config, backbone: Backbone, lexicon: Lexicon, **kwargs: Any
) -> Objective:
    """Return the untrained objective around a backbone. `kwargs` go to its constructor."""
    if config.decodes:
        return build_skip_thought(config, backbone, lexicon, **kwargs)
    if config.objective == "quick-thought":
        return QuickThought(backbone, config.context, config.temperature, **kwargs)
    return Cloze(backbone, config.temperature, **kwargs)


def batches_class(config: Config) -> type[Examples]:
    """Return the class that makes the objective's batches."""
    if config.decodes:
        return NeighbourBatches
    return RunBatches if config.objective == "quick-thought" else ClozeBatches


def _parts_and_shares(config: Config, lexicon: Lexicon) -> list[tuple[Part, float]]:
    """Return the parts, each with its weight in the cosine. The weights need not sum to 1."""
    wants_static_shapes = config.xla or bool(tf.config.list_logical_devices("GPU"))
    packed = config.layout == "packed" or (config.layout == "auto" and not wants_static_shapes)
    build_first = build_stem_bag if config.is_search else build_encoder
    bags_share = config.word_vector_share + config.hashed_share
    parts: list[tuple[Part, float]] = [(build_first(config, lexicon, packed), 1 - bags_share)]
    if config.word_vector_share:
        parts.append((build_word_vector_bag(config, lexicon, packed), config.word_vector_share))
    if config.hashed_share:
        parts.append((build_hashed_bag(config, lexicon, packed), hashed_bag_share(config, lexicon)))
    return parts

"""Publishing what a user's own `model.fit` trained."""

import dataclasses
import logging
from pathlib import Path

import keras

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.saved_model import write_version
from skipthought_tf.export.whole_model import require_decoder
from skipthought_tf.layers.tokenizer import Tokenizer
from skipthought_tf.models.backbone import Backbone, Scaled
from skipthought_tf.models.objective import Objective
from skipthought_tf.models.own_encoder import OwnEncoder
from skipthought_tf.models.part import Part
from skipthought_tf.models.skip_thought.build import config_of
from skipthought_tf.runtime.model_folder import claim
from skipthought_tf.text.vocabulary import Vocabulary

logger = logging.getLogger(__name__)


def export_encoder(
    encoder: keras.Model,
    vocabulary: Vocabulary,
    out: Path | str,
    max_length: int | None = None,
    *,
    with_decoder: bool = False,
) -> Path:
    """Publish what your own `model.fit` trained as the next version in a model folder.

    Stock TensorFlow must first reproduce the vectors of this very object from the export's files.
    If it does not, nothing is published.

    Args:
        encoder: The model that was trained, its `backbone`, or any model from ids `[batch, time]`
            to vectors, such as an `Encoder`.
        vocabulary: The vocabulary that it was trained with.
        out: The model folder.
        max_length: For a model of your own that needs one length: every text is padded or
            clipped to it. By default, the length that its `keras.Input` declares, if any.
        with_decoder: Whether to include the decoder of a `SkipThought`, so that the export alone
            is enough for `generate` and to start training from.

    Returns:
        The new version's folder.

    Example:
        >>> encoder = st.Encoder(len(vocabulary), embedding_dimension=8, units=8)
        >>> st.load(st.export_encoder(encoder, vocabulary, "mine")).dimension
        32
    """
    whole = require_decoder(encoder, f"This {type(encoder).__name__}") if with_decoder else None
    if isinstance(encoder, Objective):
        encoder = encoder.backbone or encoder.encoder
    if isinstance(encoder, Backbone) and encoder.vocabulary.words != vocabulary.words:
        raise _other_words(len(encoder.vocabulary), vocabulary)
    if isinstance(encoder, Part) and encoder.has_siblings:
        logger.warning(
            "Warning: this encoder is one part of its model, and is exported without the "
            "others. Pass model.backbone to export the whole."
        )
    if isinstance(encoder, Part) and encoder.vocabulary_size != len(vocabulary):
        raise _other_words(encoder.vocabulary_size, vocabulary)
    if isinstance(encoder, Backbone) or (isinstance(encoder, Part) and not encoder.own_layers()):
        if max_length is not None:
            raise SkipThoughtError("This model reads texts of any length: leave max_length out.")
    else:
        encoder, vocabulary = _as_part(encoder, vocabulary, max_length)
    if not isinstance(encoder, Backbone):
        encoder = Backbone(Tokenizer(vocabulary, hash_unknown=True), [Scaled(encoder)])
    settings = encoder.origin.settings
    if not settings and whole and (config := config_of(whole)):
        settings = vars(config)
    bundle = Bundle.served(encoder).changed(settings=settings, masked=encoder.origin.masked)
    bundle = dataclasses.replace(bundle, with_decoder=whole)
    with claim(Path(out)):
        return write_version(bundle, Path(out))


def _as_part(
    model: keras.Model, vocabulary: Vocabulary, max_length: int | None
) -> tuple[OwnEncoder, Vocabulary]:
    if max_length is not None and max_length < 1:
        raise SkipThoughtError(f"max_length must be positive. Received: {max_length}.")
    part = OwnEncoder(model, len(vocabulary), max_length)
    table = part.word_table()
    if table is not None and table.shape[0] != len(vocabulary):
        raise _other_words(table.shape[0], vocabulary)
    if not part.length:
        return part, vocabulary
    logger.warning(f"Warning: the export reads only a text's first {part.length} tokens.")
    rules = dataclasses.replace(vocabulary.rules, max_tokens=part.length)
    return part, Vocabulary(vocabulary.words, rules, vocabulary.language)


def _other_words(count: int, vocabulary: Vocabulary) -> SkipThoughtError:
    return SkipThoughtError(
        f"The encoder has {count:,} words and the vocabulary {len(vocabulary):,}, which are not "
        "the same words. Pass the vocabulary that the model was built with, and give a word table "
        "of your own len(vocabulary) rows."
    )

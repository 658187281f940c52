"""Vocabulary expansion."""

import dataclasses
import logging

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.models.joined_encoder import JoinedEncoder
from skipthought_tf.models.word_rows import map_words
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import WordVectors

logger = logging.getLogger(__name__)


def expand(bundle: Bundle, source: WordVectors, limit: int) -> Bundle:
    """Add the first `limit` words of `source` that the model lacks. Its own rows are kept."""
    old = bundle.vocabulary
    added = [word for word in source.words if word not in old][:limit]
    if not added:
        return bundle
    vocabulary = Vocabulary([*old.words, *added])
    parts, fits = bundle.parts_for(vocabulary), []
    for part in parts:
        if hasattr(part.encoder, "embeddings"):
            table = part.encoder.embeddings.numpy()
            mapped = map_words(table, old, source, added)
            table[len(old) :] = mapped.rows
            part.encoder.embeddings.assign(table)
            if hasattr(part.encoder, "word_weights"):  # Words outside the vocabulary are rare.
                weights = part.encoder.word_weights.numpy()
                weights[len(old) :] = 1
                part.encoder.word_weights.assign(weights)
            fits.append((mapped.r_squared, mapped.shared_words))
    r_squared, shared = min(fits)
    logger.info(
        f"Added {len(added):,} words by a map fitted on {shared:,} shared ones "
        f"(R² on held-out words: {r_squared:.2f})"
    )
    fit = {"added_words": len(added), "shared_words": shared, "held_out_r_squared": r_squared}
    model = JoinedEncoder(parts, bundle.model.projected_dimension)
    if model.projected_dimension:
        model.projection.set_weights(bundle.model.projection.get_weights())
    return dataclasses.replace(bundle, vocabulary=vocabulary).changed(model, expansion=fit)

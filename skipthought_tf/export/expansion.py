"""Vocabulary expansion."""

import dataclasses

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.models.encoder import Encoder
from skipthought_tf.models.joined_encoder import JoinedEncoder
from skipthought_tf.models.word_bags import WordVectorBag
from skipthought_tf.models.word_rows import map_words
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import WordVectors


def expand(bundle: Bundle, source: WordVectors, limit: int) -> Bundle:
    """Add the first `limit` words of `source` that the model lacks. Its own rows are kept."""
    old = bundle.vocabulary
    added = [word for word in source.words if word not in old][:limit]
    if not added:
        return bundle
    vocabulary = Vocabulary([*old.words, *added])
    parts, fits = bundle.parts_for(vocabulary), []
    for part in parts:
        encoder = part.encoder
        if isinstance(encoder, Encoder | WordVectorBag):
            table = encoder.embeddings.numpy()
            mapped = map_words(table, old, source, added)
            table[len(old) :] = mapped.rows
            encoder.embeddings.assign(table)
            fits.append((mapped.r_squared, mapped.shared_words))
        if isinstance(encoder, WordVectorBag):
            weights = encoder.word_weights.numpy()
            weights[len(old) :] = 1  # Added words are rare.
            encoder.word_weights.assign(weights)
    r_squared, shared = min(fits)
    fit = {"added_words": len(added), "shared_words": shared, "held_out_r_squared": r_squared}
    model = JoinedEncoder(parts, bundle.model.projected_dimension)
    if model.projected_dimension:
        model.projection.set_weights(bundle.model.projection.get_weights())
    return dataclasses.replace(bundle, vocabulary=vocabulary).changed(model, expansion=fit)


def describe_expansion(bundle: Bundle) -> str:
    """One line on the last `expand` that added words to this bundle."""
    return (
        "Added {added_words:,} words by a map fitted on {shared_words:,} shared ones "
        "(R² on held-out words: {held_out_r_squared:.2f})"
    ).format(**bundle.card["expansion"])

"""A copy of a model with only the words of some text, and the way back from it.

An export may hold a million words, of which a labelled file uses a few thousand. Training the
copy keeps the optimizer's state and the checkpoints small.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from skipthought_tf.layers.weights import named_weights
from skipthought_tf.models.backbone import Backbone


def narrow(model: Backbone, texts: Sequence[str]) -> Backbone:
    """Return a trainable copy with only the words of `texts`, which gives them the same vectors."""
    words = model.vocabulary
    used = np.unique(words.training_ids(words.analyser.tokenize(texts).words))
    narrowed = model.grown(words.with_words(words.words[each] for each in used))
    return narrowed.with_parts(lambda part: part.thawed())


def write_back(narrowed: Backbone, model: Backbone) -> None:
    """Overwrite a model's weights with what its narrowed copy has learnt."""
    rows = model.vocabulary.lookup(narrowed.vocabulary.words)
    for source, target in zip(narrowed.parts, model.parts, strict=True):
        originals = named_weights(target.encoder)
        for name, weight in named_weights(source.encoder).items():
            if weight.trainable and name in source.encoder.word_tables:
                originals[name].value.scatter_update(tf.IndexedSlices(weight.numpy(), rows))
            elif weight.trainable:
                originals[name].assign(weight)

"""A copy of a model with only the words of some text, and the way back from it.

An export may hold a million words, of which a labelled file uses a few thousand. Training the
copy keeps the optimizer's state and the checkpoints small.
"""

from collections.abc import Sequence

import tensorflow as tf

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.models.encoder import Encoder
from skipthought_tf.models.joined_encoder import JoinedEncoder, Part
from skipthought_tf.models.weights import copied, named_weights
from skipthought_tf.text.tokenizer import tokenize_texts
from skipthought_tf.text.vocabulary import Vocabulary


def narrow(bundle: Bundle, texts: Sequence[str]) -> Bundle:
    """A copy with trainable embeddings, which gives `texts` the same full-size vectors."""
    tokens = {token for text in tokenize_texts(texts, lowercase=bundle.lowercase) for token in text}
    vocabulary = Vocabulary(word for word in bundle.vocabulary.words if word in tokens)
    model = JoinedEncoder([_unfrozen(part) for part in bundle.parts_for(vocabulary)])
    return Bundle(model, vocabulary, bundle.lowercase, bundle.append_end)


def write_back(narrowed: Bundle, bundle: Bundle) -> None:
    """Overwrite a bundle's weights with what its narrowed copy has learnt."""
    rows = bundle.vocabulary.lookup(narrowed.vocabulary.words)
    originals = named_weights(bundle.model)
    for name, weight in named_weights(narrowed.model).items():
        if weight.trainable and name.endswith(".embeddings"):
            originals[name].value.scatter_update(tf.IndexedSlices(weight.numpy(), rows))
        elif weight.trainable:
            originals[name].assign(weight)


def _unfrozen(part: Part) -> Part:
    if not isinstance(part.encoder, Encoder):
        return part
    unfrozen = Part(copied(part.encoder, train_embeddings=True), part.norm)
    if part.norm is not None:
        unfrozen.centre.assign(part.centre)
    return unfrozen

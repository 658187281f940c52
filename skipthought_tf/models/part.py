"""What the rest of the package may ask of a part. No other file knows one's type or weights."""

from dataclasses import astuple, dataclass
from typing import Any, ClassVar, Self

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.layers.own_layers import is_plain
from skipthought_tf.layers.weights import assign_weights, rebuilt, weight_values
from skipthought_tf.models.word_mapping import Mapped, map_words
from skipthought_tf.text.vocabulary import UNKNOWN, Vocabulary
from skipthought_tf.text.word_vectors import WordVectors


@dataclass(frozen=True)
class Cost:
    """What a part or an objective adds to a model.

    The first five are matrix entries, as in Tang et al.'s Table 3. `products` and `activations`
    are multiply-adds and floats for each word that is read. `dimension` is the output's.
    """

    encoder: int = 0
    decoders: int = 0
    conditioning: int = 0
    embedding: int = 0
    prediction: int = 0
    products: int = 0
    activations: int = 0
    dimension: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def recurrent(self) -> int:
        return self.encoder + self.decoders + self.conditioning

    @property
    def total(self) -> int:
        return self.recurrent + self.embedding + self.prediction


class Part(keras.layers.Layer):
    """Maps ids `[batch, time]` to `[batch, dimension]`, and an empty text to zeros.

    Its constructor takes `vocabulary_size`, `packed` and its `arguments`, and keeps each as an
    attribute. Without `packed` it uses only the ops that TFLite and ONNX have.
    """

    arguments: ClassVar[tuple[str, ...]] = ()
    word_tables: ClassVar[tuple[str, ...]] = ()  # The weights that have a row for each word.
    learns: ClassVar[bool] = True
    continues: ClassVar[bool] = True  # Whether its weights can start a run on other text.
    centred: ClassVar[bool] = False  # Whether its mean is taken off before a cosine.
    rate_factor: ClassVar[float] = 1.0  # On the rate of tuning on pairs, for its weights' scale.
    has_siblings = False  # Whether it was made as one part of several.

    @classmethod
    def from_settings(cls, config: Config, lexicon: Lexicon, packed: bool) -> Self:
        """The part that `config` describes, before `set_up`."""
        raise NotImplementedError

    @classmethod
    def settings(cls, config: Config) -> set[str]:
        """The settings that it reads."""
        return set()

    @classmethod
    def check(cls, config: Config) -> None:
        """Refuse settings with which it cannot work."""

    @classmethod
    def cost(cls, config: Config, words: int) -> Cost:
        """Its size, without making it."""
        return Cost()

    @classmethod
    def survey(cls, config: Config, vocabulary: Vocabulary, corpus: Corpus) -> dict[str, Any]:
        """Arrays that `set_up` will find in the lexicon's `surveys`."""
        return {}

    @classmethod
    def claim(cls, share: float, lexicon: Lexicon) -> float:
        """Its weight in the cosine, before all the parts' weights are scaled to sum to 1."""
        return share

    def set_up(self, config: Config, lexicon: Lexicon) -> None:
        """Give the weights their values before the first step."""

    def check_ready(self) -> None:
        """Raise if training could not work."""

    def own_layers(self) -> list[str]:
        """The classes in it that a user brought. Without any, its config describes it whole."""
        is_ours = type(self).__module__.startswith(f"{__package__}.") and is_plain(self, type(self))
        return [] if is_ours else [type(self).__name__]

    def vector_size(self) -> int:
        """`dimension`, which a user's layers may have changed. Calling them also builds them."""
        return self(tf.constant([[UNKNOWN] * 2])).shape[1] if self.own_layers() else self.dimension

    def word_table(self) -> keras.Variable | None:
        """The embeddings that a decoder may share."""
        return None

    def training_vectors(self, ids: tf.Tensor, training: bool) -> tf.Tensor:
        """What a contrastive objective compares."""
        return self(ids, training=training)

    def grown(self, old: Vocabulary, new: Vocabulary) -> Self:
        """A copy for the ids of `new` that gives the same vectors: added words read as unknown."""
        values, rows = weight_values(self), old.lookup(new.words)
        copy = rebuilt(self, vocabulary_size=len(new))
        assign_weights(copy, values | {name: values[name][rows] for name in self.word_tables})
        return copy

    def add_words(
        self, old: Vocabulary, new: Vocabulary, source: WordVectors, words: list[str]
    ) -> Mapped | None:
        """Give meaning to `words` of `new`, which `old` lacked. Returns the fit, if one is made."""
        table = self.word_vectors()
        mapped = map_words(table, old, source, words)
        table[new.lookup(words)] = mapped.rows
        self.embeddings.assign(table)
        return mapped

    def word_vectors(self) -> np.ndarray:
        """A row for each word."""
        return self.embeddings.numpy()

    def thawed(self) -> Self:
        """The part with everything trainable that fine-tuning should change."""
        return self

    def untrained(self) -> Self:
        """The part without what it has learnt beyond its word vectors."""
        return self

    def identity(self) -> list[Any]:
        """For the fingerprint: what changes its vectors and leaves no trace in its weights."""
        return [getattr(self, name) for name in self.arguments]

    def compute_output_spec(self, ids: keras.KerasTensor, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((ids.shape[0], self.dimension), "float32")

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "packed", *self.arguments)
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}


def vectors_in(vocabulary: Vocabulary, source: WordVectors) -> tuple[np.ndarray, np.ndarray]:
    """The ids of the words that `source` has, and their vectors."""
    known = source.only(vocabulary)
    return vocabulary.lookup(known.words), known.vectors

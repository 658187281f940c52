"""A model's card: where an export came from, how it was changed since, and how good it is."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """The text that a model learnt from.

    Attributes:
        corpus_fingerprint: A hash of the corpus's tokens.
        word_vectors: The name of the file of word vectors, or how else they were made.
        reading: The reading options that were given, and the `suffix` of the first input.
        teacher: The model that was distilled, if any.
        continued_from_corpus: The fingerprint of the corpus of the model that it started from.
    """

    documents: int
    sentences: int
    pairs: int
    corpus_fingerprint: str
    word_vectors: str
    reading: dict[str, Any] = field(default_factory=dict)
    teacher: str | None = None
    continued_from_corpus: str | None = None


@dataclass(frozen=True, kw_only=True)
class Training:
    """The run that made a model, and the step whose weights were exported."""

    run: str
    preset: str
    steps: int
    examples: int
    minutes: float
    validation_loss: float | None = None
    validation_perplexity: float | None = None
    unigram_perplexity: float | None = None


@dataclass(frozen=True, kw_only=True)
class Card:
    """What an export records of itself. Every field is empty for a model from your own `fit`.

    Attributes:
        origin: Where imported weights came from.
        base: The pretrained model that it was given as a base, its share, and why it has that.
        settings: The fields of the `Config` that it was trained with.
        masked: Whether its text, or that of a model that it derives from, was masked.
        sample: The checksum of the sample of text that goes with it, which no export holds.
        published_row: The row of Tang et al.'s Table 2 that has this architecture.
        scores: A summary of its scores on held-out text.
        verdict: The same scores as JSON values, under their stored name.
        expansion: How many words vocabulary expansion added, and how well its map fitted.
        fine_tuning: What it was fine-tuned on, and what that gained.
        ranking: The weights that fine-tuning fitted for the index's ranking.
        projection: A note that is there if the vectors are projected.
        word_tables: A note that is there if the word tables are stored in int8.
        members: The cards of the models that it combines.
    """

    origin: dict[str, Any] = field(default_factory=dict)
    data: TrainingData | None = None
    training: Training | None = None
    base: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    masked: bool = False
    sample: str | None = None
    published_row: str | None = None
    scores: str | None = None
    verdict: dict[str, Any] = field(default_factory=dict)
    expansion: dict[str, Any] = field(default_factory=dict)
    fine_tuning: dict[str, Any] = field(default_factory=dict)
    ranking: dict[str, Any] = field(default_factory=dict)
    projection: str | None = None
    word_tables: str | None = None
    members: tuple["Card", ...] = ()

    @property
    def leaves(self) -> list["Card"]:
        """The cards of the single models in this one: its members', or else its own."""
        return [leaf for member in self.members for leaf in member.leaves] or [self]

    def to_json(self) -> dict[str, Any]:
        """Return the fields that are set, as JSON values."""
        stored = {name: value for name, value in vars(self).items() if value}
        for name in {"data", "training"} & stored.keys():
            facts = dataclasses.asdict(stored[name])
            stored[name] = {key: value for key, value in facts.items() if value is not None}
        if self.members:
            stored["members"] = [member.to_json() for member in self.members]
        return stored

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read what `to_json` wrote."""
        fields = dict(stored)
        fields["members"] = tuple(map(cls.from_json, stored.get("members", ())))
        if "data" in stored:
            fields["data"] = TrainingData(**stored["data"])
        if "training" in stored:
            fields["training"] = Training(**stored["training"])
        return cls(**fields)

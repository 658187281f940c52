"""Every setting of a training run, with its range, its readers and when it may change."""

import dataclasses
import difflib
import enum
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from skipthought_tf.errors import SkipThoughtError, option, setting
from skipthought_tf.text.rules import TOKENIZERS

_LARGEST_NUMBER = 2**31 - 1


class Trait(enum.Flag):
    """What is true of a setting. One without traits is positive, and fixed for a model's life."""

    NONE = 0
    MAY_BE_ZERO = enum.auto()
    # It leaves the meaning of the weights alone, so it may change whenever training goes on.
    ADJUSTABLE = enum.auto()
    # It shapes no weight, so it may change when a model is trained further on new text.
    ADJUSTABLE_ON_NEW_TEXT = enum.auto()
    # Validation losses that were measured with different values cannot be compared.
    AFFECTS_VALIDATION = enum.auto()
    NEEDS_TEACHER = enum.auto()


MAY_BE_ZERO, ADJUSTABLE = Trait.MAY_BE_ZERO, Trait.ADJUSTABLE
ADJUSTABLE_ON_NEW_TEXT, AFFECTS_VALIDATION = Trait.ADJUSTABLE_ON_NEW_TEXT, Trait.AFFECTS_VALIDATION
NEEDS_TEACHER = Trait.NEEDS_TEACHER


@dataclass(frozen=True)
class ReadIf:
    """A test for the models that read a setting. A setting without one applies to every model."""

    test: Callable[["Config"], Any]


ADAM = ReadIf(lambda c: c.optimizer == "adam")
CLOZE = ReadIf(lambda c: c.objective == "cloze")
CONTRASTIVE_LOSS = ReadIf(lambda c: not c.decodes or c.contrast_weight)
DECODER = ReadIf(lambda c: c.decodes)
ENCODER = ReadIf(lambda c: not c.is_search)
GRU = ReadIf(lambda c: c.encoder == "gru" or c.decodes)
HASHED_BAG = ReadIf(lambda c: c.hashed_share)
NEIGHBOURS = ReadIf(lambda c: c.objective != "cloze")
PRETRAINED_ENCODER = ReadIf(lambda c: not c.is_search and c.embeddings == "pretrained")
QUICK_THOUGHT_LOSS = ReadIf(
    lambda c: c.objective == "quick-thought" or (c.decodes and c.contrast_weight)
)
SAMPLED_SOFTMAX = ReadIf(lambda c: c.decodes and c.softmax == "sampled")
WORD_VECTORS = ReadIf(lambda c: not c.is_search or c.word_vector_share)

ObjectiveName = Literal["trimmed", "neighbourhood", "skip-thought", "quick-thought", "cloze"]
Precision = Literal["float32", "mixed_bfloat16", "auto"]


@dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of a model and of its training. The defaults are Tang et al.'s bi-T-skip.

    They are checked when the object is made. docs/training.md explains each one.

    Example:
        >>> st.Config(layer_norm=True).updated({"context": 2}).offsets
        (1, 2)
    """

    # What is predicted
    objective: ObjectiveName = "trimmed"
    context: Annotated[int, NEIGHBOURS] = 1
    unit: Annotated[Literal["sentence", "paragraph"], ADJUSTABLE_ON_NEW_TEXT] = "sentence"
    max_length: Annotated[int, ADJUSTABLE, AFFECTS_VALIDATION] = 30
    hold_out: Annotated[bool, CLOZE] = True

    # Words
    tokenizer: Annotated[str, TOKENIZERS] = "sentences"
    vocabulary_size: Annotated[int, ADJUSTABLE_ON_NEW_TEXT] = 20_000
    min_documents: Annotated[int, ADJUSTABLE_ON_NEW_TEXT] = 2
    embeddings: Annotated[Literal["pretrained", "random"], WORD_VECTORS] = "pretrained"
    embedding_dimension: int = 300
    embedding_scale: Annotated[float, PRETRAINED_ENCODER, MAY_BE_ZERO, ADJUSTABLE_ON_NEW_TEXT] = 0.0
    train_embeddings: Annotated[bool, ENCODER, ADJUSTABLE_ON_NEW_TEXT] = True
    expansion_size: Annotated[int, WORD_VECTORS, MAY_BE_ZERO, ADJUSTABLE] = 100_000

    # Encoder and decoder
    encoder: Literal["gru", "conv", "stems"] = "gru"
    encoder_units: Annotated[int, ENCODER] = 300
    encoder_layers: Annotated[int, ENCODER] = 1
    bidirectional: Annotated[bool, ENCODER] = True
    connection: Annotated[Literal["average-max", "plain"], ENCODER] = "average-max"
    gru: Annotated[Literal["tang", "kiros"], GRU] = "tang"
    layer_norm: Annotated[bool, GRU] = False
    decoder_units: Annotated[int, DECODER] = 600
    decoder_layers: Annotated[int, DECODER] = 1
    condition_scale: Annotated[float, DECODER] = 1.0
    output_start: Annotated[Literal["random", "embeddings"], DECODER] = "random"

    # Loss
    softmax: Annotated[Literal["full", "sampled"], DECODER, ADJUSTABLE] = "full"
    sampled_words: Annotated[int, SAMPLED_SOFTMAX, ADJUSTABLE] = 1024
    contrast_weight: Annotated[float, DECODER, MAY_BE_ZERO, ADJUSTABLE] = 0.0
    recall_weight: Annotated[float, DECODER, MAY_BE_ZERO] = 0.0
    temperature: Annotated[float, CONTRASTIVE_LOSS, ADJUSTABLE, AFFECTS_VALIDATION] = 0.1
    run_length: Annotated[int, QUICK_THOUGHT_LOSS, ADJUSTABLE, AFFECTS_VALIDATION] = 64

    # Bags of words beside the encoder
    word_vector_share: Annotated[float, MAY_BE_ZERO, ADJUSTABLE] = 0.0
    hashed_share: Annotated[float, MAY_BE_ZERO, ADJUSTABLE] = 0.0
    hashed_width: Annotated[int, HASHED_BAG] = 600

    # Distillation
    teacher_weight: Annotated[float, NEEDS_TEACHER, ADJUSTABLE, AFFECTS_VALIDATION] = 100.0
    teacher_texts: Annotated[int, NEEDS_TEACHER] = 500_000

    # Optimisation
    optimizer: Annotated[str, ADJUSTABLE_ON_NEW_TEXT] = "adam"
    batch_size: Annotated[int, ADJUSTABLE, AFFECTS_VALIDATION] = 128
    learning_rate: Annotated[float, ADJUSTABLE] = 0.001
    decay_steps: Annotated[int, ADAM, MAY_BE_ZERO, ADJUSTABLE] = 0
    end_step: Annotated[int, ADAM, MAY_BE_ZERO, ADJUSTABLE] = 0
    clip_value: Annotated[float, MAY_BE_ZERO, ADJUSTABLE] = 1.0
    clip_norm: Annotated[float, MAY_BE_ZERO, ADJUSTABLE] = 0.0
    patience: Annotated[int, MAY_BE_ZERO, ADJUSTABLE] = 0
    seed: Annotated[int, MAY_BE_ZERO, ADJUSTABLE_ON_NEW_TEXT] = 0

    # The run
    checkpoint_steps: Annotated[int, ADJUSTABLE] = 500
    validation_examples: Annotated[int, ADJUSTABLE, AFFECTS_VALIDATION] = 2048
    deterministic: Annotated[bool, ADJUSTABLE] = False
    tensorboard: Annotated[bool, ADJUSTABLE] = False
    layout: Annotated[Literal["auto", "packed", "padded"], ADJUSTABLE] = "auto"
    precision: Annotated[Precision, ENCODER, ADJUSTABLE] = "float32"
    xla: Annotated[bool, ADJUSTABLE] = False

    def __post_init__(self) -> None:
        for name, rule in RULES.items():
            rule.check(name, getattr(self, name))
        _check_combination(self)

    @property
    def decodes(self) -> bool:
        """True if the objective has a decoder."""
        return self.objective in ("trimmed", "neighbourhood", "skip-thought")

    @property
    def is_search(self) -> bool:
        """True for the search preset, which reads documents and takes its terms from one corpus."""
        return self.encoder == "stems"

    @property
    def learnt_splits(self) -> tuple[Literal["train", "validation"], ...]:
        """The splits of a corpus that are trained on."""
        return ("train",) if self.hold_out else ("train", "validation")

    @property
    def offsets(self) -> tuple[int, ...]:
        """The positions of the predicted sentences, relative to the encoded one."""
        first = 1 if self.objective == "trimmed" else -self.context
        return tuple(offset for offset in range(first, self.context + 1) if offset)

    def reads(self, name: str, taught: bool = True) -> bool:
        """Return whether a setting has any effect on this model, with or without a teacher."""
        rule = RULES[name]
        return bool(rule.is_read(self)) and (taught or NEEDS_TEACHER not in rule.traits)

    def for_inference(self) -> "Config":
        """Return the same model's settings as an export runs it, whatever device trained it."""
        return dataclasses.replace(self, layout="packed", precision="float32", xla=False)

    def updated(self, settings: Mapping[str, Any]) -> "Config":
        """Return a copy with some settings changed. Values may be strings, as on a command line."""
        check_names(settings)
        parsed = {name: RULES[name].parse(value) for name, value in settings.items()}
        return dataclasses.replace(self, **parsed)


@dataclass(frozen=True)
class Rule:
    """What the annotation of one field of `Config` says."""

    kind: Any
    choices: tuple[str, ...]
    traits: Trait
    is_read: Callable[[Config], Any]

    @classmethod
    def from_annotation(cls, annotation: Any) -> "Rule":
        """Read a type, and any traits, readers and table of choices that annotate it."""
        is_annotated = typing.get_origin(annotation) is Annotated
        kind, *notes = typing.get_args(annotation) if is_annotated else [annotation]
        choices, traits, readers = typing.get_args(kind), Trait.NONE, ReadIf(lambda _: True)
        for note in notes:
            if isinstance(note, Trait):
                traits |= note
            elif isinstance(note, ReadIf):
                readers = note
            else:
                choices = tuple(note)
        return cls(kind, choices, traits, readers.test)

    def parse(self, value: Any) -> Any:
        """Convert a string to the field's type if possible. `check` describes what is left."""
        if not isinstance(value, str):
            return value
        if self.kind is bool:
            return {"true": True, "false": False}.get(value.lower(), value)
        try:
            return self.kind(value) if self.kind in (int, float) else value
        except ValueError:
            return value

    def check(self, name: str, value: Any) -> None:
        """Refuse a value of the wrong type, or outside the field's range."""
        if self.choices:
            valid, expected = value in self.choices, f"one of {', '.join(self.choices)}"
        elif self.kind is bool:
            valid, expected = isinstance(value, bool), "true or false"
        elif self.kind is str:
            valid, expected = isinstance(value, str), "a name"
        else:
            zero = MAY_BE_ZERO in self.traits
            valid = type(value) in (int, self.kind) and 0 <= value <= _LARGEST_NUMBER
            valid = valid and (zero or value > 0)
            expected = "a whole number" if self.kind is int else "a number"
            expected += f" {'from' if zero else 'above'} 0, up to {_LARGEST_NUMBER}"
        if not valid:
            raise SkipThoughtError(f"{name} must be {expected}. Received: {value!r}.")


RULES = {field.name: Rule.from_annotation(field.type) for field in dataclasses.fields(Config)}


def check_names(settings: Iterable[str]) -> None:
    """Refuse a name that is not a field of `Config`."""
    for name in settings:
        if name not in RULES:
            close = difflib.get_close_matches(name, RULES, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(RULES)}."
            raise SkipThoughtError(f"Unknown setting '{name}'. {hint}")


def fixed_differences(old: Config, new: Config, on_new_text: bool = False) -> dict[str, str]:
    """Describe, by name, each changed setting that the weights trained with `old` depend on.

    Without any, a run may resume with `new` or, if `on_new_text`, start another on new text.
    """
    free = ADJUSTABLE | ADJUSTABLE_ON_NEW_TEXT if on_new_text else ADJUSTABLE
    before, after = vars(old), vars(new)
    changed = [n for n, rule in RULES.items() if before[n] != after[n] and not rule.traits & free]
    if bool(old.word_vector_share) != bool(new.word_vector_share):  # At 0 there is no such bag.
        changed.append("word_vector_share")
    return {name: f"{name} was {before[name]} and is now {after[name]}" for name in changed}


def validation_settings(config: Config, taught: bool = True) -> dict[str, Any]:
    """Return the settings that must be equal for two validation losses to be comparable."""
    names = (name for name, rule in RULES.items() if AFFECTS_VALIDATION in rule.traits)
    return {name: getattr(config, name) for name in names if config.reads(name, taught)}


def _check_combination(config: Config) -> None:
    shares = {name: getattr(config, name) for name in ("word_vector_share", "hashed_share")}
    if sum(shares.values()) >= 1:
        given = {name: str(share) for name, share in shares.items() if share}
        raise SkipThoughtError(
            f"{' and '.join(given)} must sum to less than 1. "
            f"Received: {' and '.join(given.values())}."
        )
    if config.word_vector_share and config.decodes:
        raise SkipThoughtError(
            f"objective={config.objective} cannot train the bag of word vectors. Start from a "
            f"paper's preset, such as {option('preset', 'bi-T-skip')}, or add "
            f"{setting('word_vector_share', 0)}."
        )
    if config.patience and not config.hold_out:
        raise SkipThoughtError("hold_out=false leaves no text to stop by: use patience=0.")
    if config.is_search and config.objective != "cloze":
        raise SkipThoughtError(
            f"encoder=stems needs objective=cloze: use {option('preset', 'search')}."
        )
    if not config.hold_out and not config.reads("hold_out"):
        raise SkipThoughtError(
            f"objective={config.objective} always holds text out: use hold_out=true."
        )
    if config.encoder == "conv" and config.connection == "plain":
        raise SkipThoughtError("encoder=conv has no final state: use connection=average-max.")
    if config.xla and config.is_search:
        raise SkipThoughtError("encoder=stems has no static shapes: use xla=false.")
    if config.xla and config.layout == "packed":
        raise SkipThoughtError("xla=true needs static shapes: use layout=padded or auto.")
    neighbourhood = 2 * config.context + 1
    if config.reads("run_length") and min(config.batch_size, config.run_length) <= neighbourhood:
        raise SkipThoughtError(
            "quick-thought needs sentences that are not neighbours: batch_size and run_length "
            f"must exceed {neighbourhood}. Received: {config.batch_size} and {config.run_length}."
        )

"""Every setting of a training run."""

import dataclasses
import difflib
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.registry import ENCODERS, OBJECTIVES, SIDE_PARTS
from skipthought_tf.text.rules import TOKENIZERS

# Every model reads these. Its parts and its objective name the others that they read.
SHARED_SETTINGS = {
    *("objective", "encoder", "tokenizer", "unit", "max_length", "vocabulary_size", *SIDE_PARTS),
    *("optimizer", "batch_size", "learning_rate", "clip_value", "clip_norm", "patience", "seed"),
    *("checkpoint_steps", "validation_examples", "deterministic", "tensorboard", "layout", "xla"),
    "min_documents",
}
TEACHER_SETTINGS = {"teacher_weight", "teacher_texts"}


@dataclass(frozen=True, kw_only=True)
class Config:
    """Settings, checked when made. The defaults are Tang et al.'s bi-T-skip.

    docs/training.md explains each one.

    Example:
        >>> st.Config(layer_norm=True).updated({"context": 2}).offsets
        (1, 2)
    """

    # What is predicted
    objective: str = "trimmed"
    context: int = 1
    unit: Literal["sentence", "paragraph"] = "sentence"
    max_length: int = 30
    hold_out: bool = True

    # Words
    tokenizer: str = "sentences"
    vocabulary_size: int = 20_000
    min_documents: int = 2
    embeddings: Literal["pretrained", "random"] = "pretrained"
    embedding_dimension: int = 300
    embedding_scale: float = 0.0
    train_embeddings: bool = True
    expansion_size: int = 100_000

    # Encoder and decoder
    encoder: str = "gru"
    encoder_units: int = 300
    encoder_layers: int = 1
    bidirectional: bool = True
    connection: Literal["average-max", "plain"] = "average-max"
    gru: Literal["tang", "kiros"] = "tang"
    layer_norm: bool = False
    decoder_units: int = 600
    decoder_layers: int = 1
    condition_scale: float = 1.0
    output_start: Literal["random", "embeddings"] = "random"

    # Loss
    softmax: Literal["full", "sampled"] = "full"
    sampled_words: int = 1024
    contrast_weight: float = 0.0
    recall_weight: float = 0.0
    temperature: float = 0.1
    run_length: int = 64

    # Bags of words beside the encoder
    word_vector_share: float = 0.0
    hashed_share: float = 0.0

    # A teacher
    teacher_weight: float = 100.0
    teacher_texts: int = 500_000

    # Optimisation
    optimizer: str = "adam"
    batch_size: int = 128
    learning_rate: float = 0.001
    decay_steps: int = 0
    end_step: int = 0
    clip_value: float = 1.0
    clip_norm: float = 0.0
    patience: int = 0
    seed: int = 0

    # The run
    checkpoint_steps: int = 500
    validation_examples: int = 2048
    deterministic: bool = False
    tensorboard: bool = False
    layout: Literal["auto", "packed", "padded"] = "auto"
    precision: Literal["float32", "mixed_bfloat16", "auto"] = "float32"
    xla: bool = False

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            _check(field.name, field.type, getattr(self, field.name))
        if sum(self.shares.values()) >= 1:
            given = {name: str(share) for name, share in self.shares.items() if share}
            raise SkipThoughtError(
                f"{' and '.join(given)} must sum to less than 1. "
                f"Received: {' and '.join(given.values())}."
            )
        if self.word_vector_share and self.decodes:
            raise SkipThoughtError(
                f"objective={self.objective} cannot train the bag of word vectors. Start from a "
                "paper's preset, such as --preset bi-T-skip, or add --set word_vector_share=0."
            )
        if self.patience and not self.hold_out:
            raise SkipThoughtError("hold_out=false leaves no text to stop by: use patience=0.")
        if self.encoder == "conv" and self.connection == "plain":
            raise SkipThoughtError("encoder=conv has no final state: use connection=average-max.")
        if self.xla and self.layout == "packed":
            raise SkipThoughtError("xla=true needs static shapes: use layout=padded or auto.")
        shortest = min(self.batch_size, self.run_length)
        contrasts = self.objective == "quick-thought" or (self.decodes and self.contrast_weight)
        if contrasts and shortest <= 2 * self.context + 1:
            raise SkipThoughtError(
                "quick-thought needs sentences that are not neighbours: batch_size and run_length "
                f"must exceed {2 * self.context + 1}. "
                f"Received: {self.batch_size} and {self.run_length}."
            )

    @property
    def decodes(self) -> bool:
        """Whether the objective has a decoder."""
        return OBJECTIVES[self.objective] == OBJECTIVES["skip-thought"]

    @property
    def learnt_splits(self) -> tuple[Literal["train", "validation"], ...]:
        """The splits of a corpus that are trained on."""
        return ("train",) if self.hold_out else ("train", "validation")

    @property
    def shares(self) -> dict[str, float]:
        """The settings that give a share of the cosine to a part beside the encoder."""
        return {name: getattr(self, name) for name in SIDE_PARTS}

    @property
    def offsets(self) -> tuple[int, ...]:
        """Where the predicted sentences stand, relative to the encoded one."""
        first = 1 if self.objective == "trimmed" else -self.context
        return tuple(offset for offset in range(first, self.context + 1) if offset)

    def for_inference(self) -> "Config":
        """The same model as an export runs it, whatever device trained it."""
        return dataclasses.replace(self, layout="packed", precision="float32", xla=False)

    def updated(self, settings: Mapping[str, Any]) -> "Config":
        """A copy with some settings changed. Values may be strings, as on a command line."""
        types = {field.name: field.type for field in dataclasses.fields(self)}
        check_names(settings)
        parsed = {key: _parse(types[key], value) for key, value in settings.items()}
        return dataclasses.replace(self, **parsed)


def check_names(settings: Iterable[str]) -> None:
    """Refuse a name that is not a field of `Config`."""
    known = [field.name for field in dataclasses.fields(Config)]
    for key in settings:
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known)}."
            raise SkipThoughtError(f"Unknown setting '{key}'. {hint}")


_MAY_BE_ZERO = {
    "clip_norm",
    "clip_value",
    "contrast_weight",
    "decay_steps",
    "embedding_scale",
    "end_step",
    "expansion_size",
    "patience",
    "recall_weight",
    "seed",
    *SIDE_PARTS,
}
_NAMED: dict[str, Mapping[str, Any]] = {
    "objective": OBJECTIVES,
    "encoder": ENCODERS,
    "tokenizer": TOKENIZERS,
}
_LARGEST_INTEGER = 2**31 - 1


def _parse(kind: Any, value: Any) -> Any:
    """Convert what can be converted, and leave the rest for `_check` to describe."""
    if not isinstance(value, str):
        return value
    if kind is bool:
        return {"true": True, "false": False}.get(value.lower(), value)
    try:
        return kind(value) if kind in (int, float) else value
    except ValueError:
        return value


def _check(name: str, kind: Any, value: Any) -> None:
    if kind is bool:
        valid, expected = isinstance(value, bool), "true or false"
    elif kind in (int, float):
        is_number = type(value) in (int, kind)
        zero_allowed = name in _MAY_BE_ZERO
        valid = is_number and (value > 0 or (zero_allowed and value == 0))
        valid = valid and value <= _LARGEST_INTEGER
        expected = "a whole number" if kind is int else "a number"
        expected += f" {'from' if zero_allowed else 'above'} 0, up to {_LARGEST_INTEGER}"
    elif kind is str and name not in _NAMED:
        valid, expected = isinstance(value, str), "a name"
    else:
        choices = tuple(_NAMED.get(name, typing.get_args(kind)))
        valid, expected = value in choices, f"one of {', '.join(choices)}"
    if not valid:
        raise SkipThoughtError(f"{name} must be {expected}. Received: {value!r}.")

"""What a call of `train` asks for, and the settings that follow from it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skipthought_tf.config import Config, fixed_differences
from skipthought_tf.errors import SkipThoughtError, import_extra, option
from skipthought_tf.models import presets
from skipthought_tf.teacher.targets import check_student
from skipthought_tf.teacher.teacher import full_name
from skipthought_tf.text.rules import TOKENIZERS, Rules
from skipthought_tf.training.budget import Budget
from skipthought_tf.training.build import build_optimizer, check_settings
from skipthought_tf.training.run_folder import Run, is_fine_tuned
from skipthought_tf.training.text_source import TextSource
from skipthought_tf.training.trained import Parent


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `train` for one model. `parent` is the model that it starts from, if any."""

    text: TextSource
    out: Path
    preset: str | None
    settings: Mapping[str, Any]
    budget: Budget
    vectors: Path | None
    parent: Parent | None
    teacher: str | None
    base: str | None

    @property
    def vectors_signature(self) -> str | None:
        """What tells files of word vectors apart without reading gigabytes."""
        if self.vectors is None:
            return None
        with self.vectors.open("rb") as file:
            start = hashlib.sha256(file.read(1 << 20)).hexdigest()[:16]
        return f"{self.vectors.stat().st_size}-{start}"

    def config(self, existing: Run | None) -> Config:
        """Return the settings to train with. Every mistake that needs no text is raised here."""
        if is_fine_tuned(self.out):
            raise SkipThoughtError(
                f"{self.out} holds a fine-tuned model. Name a new folder with {option('out')}."
            )
        earlier = existing or self.parent
        base = presets.preset(self.preset or "default")
        if earlier and not self.preset:
            base = earlier.config
        config = base.updated(self.settings)
        self._check(config, existing)
        if earlier is None:
            return config
        if "embedding_dimension" not in self.settings and config.embeddings == "pretrained":
            config = config.updated({"embedding_dimension": earlier.config.embedding_dimension})
        changes = fixed_differences(earlier.config, config, on_new_text=existing is None)
        if existing and self.vectors_signature not in (None, existing.origin.vectors_signature):
            before = existing.origin.data.word_vectors
            changes["vectors"] = f"the word vectors were {before} and are now {self.vectors}"
        if changes:
            path = self.parent.path if self.parent and not existing else self.out
            raise SkipThoughtError(
                f"The model in {path} has other settings: "
                f"{'; '.join(changes.values())}. Keep its settings, or train a new model elsewhere."
            )
        return config

    def rules(self, existing: Run | None, config: Config) -> Rules:
        """Return the rules to tokenize raw text by. A model that exists keeps its own."""
        earlier = existing or self.parent
        return earlier.lexicon.vocabulary.rules if earlier else TOKENIZERS[config.tokenizer]

    def text_for(self, existing: Run | None) -> TextSource:
        """Return the text, with what it inherits of the reading options of earlier runs."""
        if existing:
            return self.text.read_as(existing.origin)
        return self.text.masked() if self.parent and self.parent.masked else self.text

    def _check(self, config: Config, existing: Run | None) -> None:
        if self.vectors and not self.vectors.is_file():
            raise SkipThoughtError(f"The word vector file {self.vectors} does not exist.")
        check_settings(config, taught=bool(self.teacher or (existing and existing.origin.teacher)))
        if self.teacher is not None:
            self._check_teacher(self.teacher, config, existing)
        build_optimizer(config)  # Raises if there is no such optimizer.
        if self.vectors and not config.reads("embeddings"):
            raise SkipThoughtError(
                f"encoder={config.encoder} reads no word vectors: omit {option('vectors')}."
            )
        if config.tensorboard:
            import_extra("tensorboard", "tensorboard")
        if self.parent and config.is_search:
            raise SkipThoughtError(
                f"encoder={config.encoder} takes its terms from one corpus, so "
                f"{option('start_from')} cannot carry it to another. Train on all the text with "
                f"{option('out', self.parent.path)} alone: that makes its next version."
            )

    def _check_teacher(self, teacher: str, config: Config, existing: Run | None) -> None:
        check_student(config)
        if self.vectors or self.parent:
            other = option("vectors" if self.vectors else "start_from")
            raise SkipThoughtError(
                f"{option('teacher')} and {other} both give the word vectors: choose one."
            )
        if existing and (had := existing.origin.teacher) != full_name(teacher):
            raise SkipThoughtError(
                f"The model in {self.out} has {f'the teacher {had}' if had else 'no teacher'}. "
                f"To learn from {teacher}, name a new folder with {option('out')}."
            )

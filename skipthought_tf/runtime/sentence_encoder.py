"""An exported model, used from Python."""

import importlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.batching import Texts, as_bytes, batches_by_length, encode_in_batches
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.loading import load_saved_model, refuse_after_fork
from skipthought_tf.runtime.model_folder import open_export
from skipthought_tf.runtime.text_limits import TextLimits, one_job, within_job

_SECONDS_BEFORE_BAR = 3
# Keywords of sentence-transformers that have one meaningful value here.
_FIXED_KEYWORDS = {
    "output_value": "sentence_embedding",
    "precision": "float32",
    "prompt_name": None,
    "truncate_dim": None,
}


class SentenceEncoder:
    """Calls an export's serving signature, so that its vectors are those of TF Serving.

    It fits where a sentence-transformers model or LangChain's embeddings are expected. A pickle
    holds its path and no weights.

    Attributes:
        path: The SavedModel's folder.
        manifest: Its description, as `skipthought info --json` prints it.
        dimension: The size of a vector.
        fingerprint: A hash of everything that decides the vectors.
        limits: The most `tokens` and `bytes` of a text that it reads.
        classes: The labels that a fine-tuned classifier predicts. Empty for any other model.
    """

    def __init__(self, model: Path | str) -> None:
        self.path, self.manifest = open_export(Path(model))
        self.dimension: int = self.manifest["dimension"]
        self.fingerprint: str = self.manifest["fingerprint"]
        head = self.manifest.get("head")
        self.classes: list[str] = head["config"]["classes"] if head else []
        self.limits = TextLimits.of(self.manifest)
        self._absolute_path = self.path.resolve()
        self._saved_model = load_saved_model(self.path)

    def encode(
        self,
        sentences: Texts,
        *,
        batch_size: int | None = None,
        show_progress_bar: bool | None = None,
        normalize_embeddings: bool = False,
        convert_to_numpy: bool = True,
        convert_to_tensor: bool = False,
        device: str | None = None,
        prompt: str | None = None,
        **fixed: Any,
    ) -> Any:
        """Return float32 vectors, `[sentences, dimension]`. A bare string is one sentence.

        One warning counts the texts that reach `limits`.

        Args:
            sentences: Strings, in any iterable or in a table of one column.
            batch_size: The most texts in a batch. Long texts make smaller batches in any case.
            show_progress_bar: By default, long work shows one on a terminal or in a notebook.
            normalize_embeddings: Whether to scale each vector to length 1.
            convert_to_numpy: If false, the rows come in a list.
            convert_to_tensor: Whether to return a PyTorch tensor.
            device: "cpu", "cuda" or "cuda:N". By default, TensorFlow chooses.
            prompt: Text to put before each sentence.
            fixed: The other keywords of sentence-transformers, at their default values.
        """
        _check_fixed(fixed)
        if batch_size is not None and batch_size < 1:
            raise SkipThoughtError(f"batch_size must be positive. Received: {batch_size}.")
        serve, placement = self._signatures["serving_default"], _device_name(device)

        def encode_batch(batch: tf.Tensor) -> tf.Tensor:
            with tf.device(placement):
                return serve(sentences=batch)["vectors"]

        texts = self._read(sentences, prompt or "")
        with progress_bar(total=len(texts), **_bar_options(show_progress_bar)) as bar:
            vectors = encode_in_batches(encode_batch, texts, self.dimension, batch_size, bar.update)
        if normalize_embeddings:
            vectors = unit_rows(vectors)
        if convert_to_tensor:
            return importlib.import_module("torch").from_numpy(vectors)
        return vectors if convert_to_numpy else list(vectors)

    def similarity(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> np.ndarray:
        """The cosine of each of the first vectors with each of the second, as a matrix."""
        return unit_rows(embeddings1) @ unit_rows(embeddings2).T

    def similarity_pairwise(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> np.ndarray:
        """The cosine of each of the first vectors with the second in the same row."""
        return np.vecdot(unit_rows(embeddings1), unit_rows(embeddings2))

    def get_sentence_embedding_dimension(self) -> int:
        """`dimension`, by the name that sentence-transformers gives it."""
        return self.dimension

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """For LangChain: vectors of length 1, so that every store's distance ranks by cosine."""
        return self.encode(texts, normalize_embeddings=True).tolist()

    def embed_query(self, text: str) -> list[float]:
        """For LangChain: one text's vector."""
        return self.embed_documents([text])[0]

    def predict(self, sentences: Texts, second: Texts | None = None) -> np.ndarray:
        """A fine-tuned model's label for each sentence or, given `second`, score for each pair."""
        if second is None:
            return np.array(self.classes)[self.predict_proba(sentences).argmax(axis=1)]
        serve = self._predictor(pairs=True)
        with one_job():
            firsts, seconds = self._read(sentences), self._read(second)
        if len(firsts) != len(seconds):
            raise SkipThoughtError(
                f"Pairs need as many second sentences as first ones. Received: {len(firsts)} "
                f"first and {len(seconds)} second."
            )
        scores = np.empty(len(firsts), np.float32)
        lengths = [2 * max(map(len, pair)) for pair in zip(firsts, seconds, strict=True)]
        for rows in batches_by_length(lengths):
            first, other = (tf.constant([side[row] for row in rows]) for side in (firsts, seconds))
            scores[rows] = serve(first=first, second=other)["scores"]
        return scores

    def predict_proba(self, sentences: Texts) -> np.ndarray:
        """A fine-tuned classifier's probabilities, with a column for each of `classes`."""
        serve, texts = self._predictor(pairs=False), self._read(sentences)
        return encode_in_batches(
            lambda batch: serve(sentences=batch)["probabilities"], texts, len(self.classes)
        )

    def unknown_word_rate(self, sentences: Iterable[str]) -> float:
        """The share of tokens that are outside the export's vocabulary, from 0 to 1."""
        unknown, total = 0, 0
        for batch in self._tokenize(as_bytes(sentences, self.limits.bytes)):
            ids = batch["ids"].numpy()
            unknown += int(np.count_nonzero(ids >= self.manifest["vocabulary_size"]))
            total += int(np.count_nonzero(ids))
        return unknown / max(total, 1)

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "path": self._absolute_path}
        state.pop("_saved_model", None)
        return state

    @cached_property
    def _saved_model(self) -> Any:
        # An unpickled encoder loads on first use: a pool hangs if unpickling its task raises.
        if open_export(self.path)[1]["fingerprint"] != self.fingerprint:
            raise SkipThoughtError(f"{self.path} no longer holds the model that was pickled.")
        return load_saved_model(self.path)

    @property
    def _signatures(self) -> Any:
        refuse_after_fork()
        return self._saved_model.signatures

    def _read(self, sentences: Texts, prompt: str = "") -> list[bytes]:
        """The texts as the graph takes them. Those that it will cut are counted."""
        opening = prompt.encode()
        texts = [opening + text for text in as_bytes(sentences, self.limits.bytes + 1)]
        # A text with fewer bytes than the limit on tokens need not be tokenized to be cleared.
        doubtful = [text for text in texts if self.limits.tokens < len(text) <= self.limits.bytes]
        with one_job() as cuts:
            cuts[self.limits] += sum(len(text) > self.limits.bytes for text in texts)
            for batch in self._tokenize(doubtful):
                last = batch["tokens"][:, self.limits.tokens - 1 : self.limits.tokens]
                cuts[self.limits] += int(np.count_nonzero(last != ""))
        return texts

    def _tokenize(self, texts: list[bytes]) -> Iterator[dict[str, tf.Tensor]]:
        for rows in batches_by_length(list(map(len, texts))):
            yield self._signatures["tokenize"](sentences=tf.constant([texts[row] for row in rows]))

    def _predictor(self, pairs: bool) -> Callable[..., dict[str, tf.Tensor]]:
        if "predict" not in self._signatures:
            raise SkipThoughtError(
                f"{self.path} gives vectors only. `skipthought finetune` adds predictions."
            )
        if pairs and self.classes:
            raise SkipThoughtError(f"{self.path} classifies sentences: call predict(sentences).")
        if not pairs and not self.classes:
            raise SkipThoughtError(f"{self.path} scores pairs: call predict(first, second).")
        return self._signatures["predict"]


def load(model: Path | str) -> SentenceEncoder:
    """Open a model folder's newest version, or one version such as `MODEL/2`."""
    return SentenceEncoder(model)


def _check_fixed(keywords: dict[str, Any]) -> None:
    for name, value in keywords.items():
        if name not in _FIXED_KEYWORDS:
            raise TypeError(f"encode() got an unexpected keyword argument {name!r}")
        if value not in (None, _FIXED_KEYWORDS[name]):
            raise SkipThoughtError(
                f"{name} can only be {_FIXED_KEYWORDS[name]!r} here. Received: {value!r}. "
                "For smaller vectors, run `skipthought export MODEL --dimension N`."
            )


def _device_name(device: str | None) -> str | None:
    if device is None:
        return None
    kind, _, number = str(device).upper().replace("CUDA", "GPU").partition(":")
    name = f"/device:{kind}:{number or 0}"
    found = [each.name for each in tf.config.list_logical_devices()]
    if name not in found:
        raise SkipThoughtError(f"TensorFlow has no device {device!r}. It has {', '.join(found)}.")
    return name


def _bar_options(shown: bool | None) -> dict[str, Any]:
    options: dict[str, Any] = {"desc": "Encoding", "unit": " texts"}
    if shown is not None or within_job():
        return {**options, "disable": not shown}
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    if watched and logging.getLogger("skipthought_tf").level == logging.NOTSET:
        options["disable"] = False
    return {**options, "delay": _SECONDS_BEFORE_BAR, "leave": False}

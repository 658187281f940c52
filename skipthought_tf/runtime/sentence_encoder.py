"""An exported model, used from Python."""

import importlib
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import wrapt
from numpy.typing import ArrayLike

from skipthought_tf.errors import SkipThoughtError, job
from skipthought_tf.progress import is_watched, progress_bar
from skipthought_tf.runtime.base import OnnxBase
from skipthought_tf.runtime.batching import (
    Texts,
    as_bytes,
    as_texts,
    batches_by_length,
    encode_in_batches,
)
from skipthought_tf.runtime.card import Card
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.export import Export
from skipthought_tf.runtime.loading import SavedModel, first_process
from skipthought_tf.runtime.model_folder import open_export
from skipthought_tf.runtime.numpy_model import NumpyModel
from skipthought_tf.runtime.text_limits import TextLimits, one_job, within_job
from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.wordpiece import Role

_SECONDS_BEFORE_BAR = 3
# Keywords of sentence-transformers that have one meaningful value here.
_FIXED_KEYWORDS = {
    "output_value": "sentence_embedding",
    "precision": "float32",
    "truncate_dim": None,
}
_ROLES: dict[str, Role] = {"query": "query", "document": "document", "passage": "document"}


class SentenceEncoder:
    """An exported model, which gives the same vectors as TF Serving.

    The search preset runs in NumPy, and its base in int8 under ONNX Runtime, which is close but not
    exact. Any other model imports TensorFlow when it first has to encode.
    It fits where a sentence-transformers model or LangChain's embeddings are expected. A pickle
    holds its path and no weights.

    Attributes:
        path: The SavedModel's folder.
        manifest: Its description, as `skipthought info --json` prints it.
        card: Where it came from and how it scored.
        dimension: The size of a vector.
        fingerprint: A hash of everything that decides the vectors.
        language: The ISO 639-1 code of its rules, if it records one.
        reads_documents: Whether it was trained on whole documents, as the search preset is.
        limits: The most `tokens` and `bytes` of a text that it reads.
        analyser: What makes its tokens of a text.
        classes: The labels that a fine-tuned classifier predicts. Empty for any other model.

    Example:
        >>> encoder = st.load("model")
        >>> vectors = encoder.encode(["The cat saw a dog.", "The owl met a hen."])
        >>> encoder.similarity(vectors, vectors).diagonal().round(3).tolist()
        [1.0, 1.0]
    """

    def __init__(self, model: Path | str) -> None:
        export = open_export(Path(model))
        self.path, self.manifest = export.path, export.manifest
        self.card: Card = export.card
        self.dimension: int = export.dimension
        self.fingerprint: str = export.fingerprint
        self.language: str | None = export.language
        self.reads_documents: bool = export.reads == "documents"
        self.classes: list[str] = export.head["config"]["classes"] if export.head else []
        self.limits = TextLimits.of(export.spelling)
        words = Vocabulary(()) if export.is_transformer else Vocabulary.spelt((), export.spelling)
        self.analyser: Analyser = words.analyser
        self._export, self._absolute_path = export, export.path.resolve()
        if "tensorflow" in sys.modules:
            first_process()

    def __repr__(self) -> str:
        facts = [repr(str(self.path)), f"dimension={self.dimension}"]
        facts.append(f"vocabulary={self._export.vocabulary_size}")
        if training := self.card.training:
            facts += [f"preset={training.preset!r}", f"steps={training.steps}"]
        if self.classes:
            facts.append(f"classes={self.classes}")
        return f"SentenceEncoder({', '.join(facts)})"

    def encode(
        self,
        sentences: Texts | None = None,
        *,
        inputs: Texts | None = None,
        batch_size: int | None = None,
        show_progress_bar: bool | None = None,
        normalize_embeddings: bool = False,
        convert_to_numpy: bool = True,
        convert_to_tensor: bool = False,
        device: str | None = None,
        prompt: str | None = None,
        prompt_name: str | None = None,
        **fixed: Any,
    ) -> Any:
        """Return float32 vectors, `[sentences, dimension]`. A bare string is one sentence.

        One warning counts the texts that reach `limits`.

        Args:
            sentences: Strings, in any iterable, a tensor or a table of one column.
            inputs: The same, by the name that sentence-transformers 6 gives it.
            batch_size: The most texts in a batch. Long texts make smaller batches in any case.
            show_progress_bar: By default, long work shows one on a terminal or in a notebook.
            normalize_embeddings: Whether to scale each vector to length 1.
            convert_to_numpy: If false, the rows come in a list.
            convert_to_tensor: Whether to return a PyTorch tensor.
            device: "cpu", "cuda" or "cuda:N". By default, the CPU for the search preset, and
                otherwise TensorFlow chooses.
            prompt: Text to put before each sentence.
            prompt_name: "query" or "document", for a transformer that has such prompts.
            fixed: The other keywords of sentence-transformers, at their default values.
        """
        _check_fixed(fixed)
        role = self._role(prompt_name)
        if (sentences is None) == (inputs is None):
            raise TypeError("encode() takes its texts once, as `sentences` or as `inputs`.")
        if batch_size is not None and batch_size < 1:
            raise SkipThoughtError(f"batch_size must be positive. Received: {batch_size}.")
        texts = self._encoded(inputs if sentences is None else sentences, prompt or "")
        with _progress(len(texts), show_progress_bar) as advance:
            if self._export.numpy and device in (None, "cpu"):
                vectors, tokens = self._numpy_model.encode(texts, role, advance)
                self._count_cuts(texts, tokens)
            else:
                signature = f"encode_{role}" if role else "serving_default"
                serve = self._saved_model.function(signature, "vectors", device)
                vectors = encode_in_batches(
                    lambda batch: serve(sentences=batch),
                    self._read(texts),
                    self.dimension,
                    batch_size,
                    advance,
                )
        if normalize_embeddings:
            vectors = unit_rows(vectors)
        if convert_to_tensor:
            return importlib.import_module("torch").from_numpy(vectors)
        return vectors if convert_to_numpy else list(vectors)

    def encode_query(self, *texts: Texts, **options: Any) -> Any:
        """Call `encode` with the prompt for queries, if the model has one."""
        return self.encode(*texts, **self._prompted("query", options))

    def encode_document(self, *texts: Texts, **options: Any) -> Any:
        """Call `encode` with the prompt for documents, if the model has one."""
        return self.encode(*texts, **self._prompted("document", options))

    def similarity(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> np.ndarray:
        """Return the cosine of each of the first vectors with each of the second, as a matrix."""
        return unit_rows(embeddings1) @ unit_rows(embeddings2).T

    def similarity_pairwise(self, embeddings1: ArrayLike, embeddings2: ArrayLike) -> np.ndarray:
        """Return the cosine of each of the first vectors with the second in the same row."""
        return np.vecdot(unit_rows(embeddings1), unit_rows(embeddings2))

    def get_embedding_dimension(self) -> int:
        """Return `dimension`, under the name that sentence-transformers gives it."""
        return self.dimension

    get_sentence_embedding_dimension = get_embedding_dimension

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """Return vectors for LangChain, of length 1 so that any store ranks them by cosine."""
        return self.encode_document(texts, normalize_embeddings=True).tolist()

    def embed_query(self, text: str) -> list[float]:
        """Return one text's vector for LangChain."""
        return self.encode_query([text], normalize_embeddings=True)[0].tolist()

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]:
        """Run `embed_documents` in another thread, so that the event loop goes on."""
        return await importlib.import_module("asyncio").to_thread(self.embed_documents, texts)

    async def aembed_query(self, text: str) -> list[float]:
        """Run `embed_query` in another thread."""
        return await importlib.import_module("asyncio").to_thread(self.embed_query, text)

    def predict(self, sentences: Texts, second: Texts | None = None) -> np.ndarray:
        """Return each sentence's label or, given `second`, each pair's score, after fine-tuning."""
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
            first, other = ([side[row] for row in rows] for side in (firsts, seconds))
            scores[rows] = serve(first=first, second=other)
        return scores

    def predict_proba(self, sentences: Texts) -> np.ndarray:
        """Return a fine-tuned classifier's probabilities, with a column for each of `classes`."""
        serve, texts = self._predictor(pairs=False), self._read(sentences)
        return encode_in_batches(lambda batch: serve(sentences=batch), texts, len(self.classes))

    def unknown_word_rate(self, sentences: Iterable[str]) -> float:
        """Return the share of tokens that are outside the export's vocabulary, from 0 to 1."""
        if self._export.is_transformer:
            pieces = [piece for each in self._pieces(as_bytes(sentences)) for piece in each[1:-1]]
            return pieces.count(self._export.spelling["unknown"].encode()) / max(len(pieces), 1)
        words, numbers, _ = self.analyser.tokenize(as_texts(sentences))
        unknown = self._vocabulary.token_ids(words)[numbers] >= len(self._vocabulary)
        return int(unknown.sum()) / max(len(numbers), 1)

    def __getstate__(self) -> dict[str, Any]:
        loaded = ("_vocabulary", "_numpy_model", "_saved_model", "onnx_base")
        state = {name: value for name, value in vars(self).items() if name not in loaded}
        return {**state, "path": self._absolute_path}

    @cached_property
    def onnx_base(self) -> OnnxBase | None:
        """The base of a search model, whose vectors an index can reuse. It is internal."""
        is_light = self._export.base and self._export.numpy
        return OnnxBase(self._reopened(), self.analyser) if is_light else None

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return self._reopened().read_vocabulary()

    @cached_property
    def _numpy_model(self) -> NumpyModel:
        export = self._reopened()
        return NumpyModel(export.path, export.numpy or {}, self._vocabulary, self.onnx_base)

    @cached_property
    def _saved_model(self) -> SavedModel:
        return SavedModel(self._reopened().path)

    def _reopened(self) -> Export:
        """Check the folder again, since its first use may be much later and in another process."""
        if (export := Export.open(self._absolute_path)).fingerprint != self.fingerprint:
            raise SkipThoughtError(f"{self.path} no longer holds the model that was loaded.")
        return export

    def _read(self, sentences: Texts) -> list[bytes]:
        """Return the texts as the graph takes them, and count those that it will cut."""
        texts = self._encoded(sentences)
        # A text with fewer bytes than the limit on tokens need not be tokenized to be cleared.
        doubtful = [text for text in texts if len(text) > self.limits.tokens]
        if self._export.is_transformer:
            doubtful.sort(key=len, reverse=True)  # The order in which `_pieces` yields them.
            self._count_cuts(doubtful, np.array([len(each) for each in self._pieces(doubtful)]))
        else:
            self._count_cuts(doubtful, np.diff(self.analyser.tokenize(doubtful).offsets))
        return texts

    def _pieces(self, texts: list[bytes]) -> Iterator[list[bytes]]:
        """Yield a transformer's tokens for each text, from its own graph."""
        tokenize = self._saved_model.function("tokenize", "tokens")
        for rows in batches_by_length([len(text) for text in texts]):
            for tokens in tokenize(sentences=[texts[row] for row in rows]).numpy():
                yield [token for token in tokens if token]

    def _prompted(self, role: str, options: dict[str, Any]) -> dict[str, Any]:
        is_wanted = f"encode_{role}" in self._export.signatures and not options.get("prompt")
        return {"prompt_name": role, **options} if is_wanted else options

    def _role(self, prompt_name: str | None) -> Role:
        if prompt_name is None:
            return None
        if f"encode_{_ROLES.get(prompt_name)}" not in self._export.signatures:
            known = [repr(name) for name in ("query", "document") if name in self._export.prompts]
            raise SkipThoughtError(
                f"prompt_name can only be {' or '.join([*known, 'None'])} here. "
                f"Received: {prompt_name!r}."
            )
        return _ROLES[prompt_name]

    def _encoded(self, sentences: Any, prompt: str = "") -> list[bytes]:
        opening = prompt.encode()
        return [opening + text for text in as_bytes(sentences, self.limits.bytes + 1)]

    def _count_cuts(self, texts: list[bytes], tokens: np.ndarray) -> None:
        most_tokens, most_bytes = self.limits
        sizes = zip(map(len, texts), tokens.tolist(), strict=True)
        if count := sum(size > most_bytes or read >= most_tokens for size, read in sizes):
            with one_job() as cuts:
                cuts[self.limits] += count

    def _predictor(self, pairs: bool) -> Callable[..., Any]:
        if "predict" not in self._export.signatures:
            raise SkipThoughtError(
                f"{self.path} gives vectors only. {job('finetune')} adds predictions."
            )
        if pairs and self.classes:
            raise SkipThoughtError(f"{self.path} classifies sentences: call predict(sentences).")
        if not pairs and not self.classes:
            raise SkipThoughtError(f"{self.path} scores pairs: call predict(first, second).")
        return self._saved_model.function("predict", "scores" if pairs else "probabilities")


# LangChain asks for its own class, and importing it here would cost every user a second.
wrapt.register_post_import_hook(
    lambda module: module.Embeddings.register(SentenceEncoder),
    "langchain_core.embeddings.embeddings",
)


def load(model: Path | str) -> SentenceEncoder:
    """Open a model folder's newest version, one version such as `MODEL/2`, or "hf://USER/NAME".

    Example:
        >>> st.load("model").encode(["It was late.", "Night had come."]).shape
        (2, 24)
    """
    return SentenceEncoder(model)


def _check_fixed(keywords: dict[str, Any]) -> None:
    for name, value in keywords.items():
        if name not in _FIXED_KEYWORDS:
            raise TypeError(f"encode() got an unexpected keyword argument {name!r}")
        if value not in (None, _FIXED_KEYWORDS[name]):
            raise SkipThoughtError(
                f"{name} can only be {_FIXED_KEYWORDS[name]!r} here. Received: {value!r}. "
                "For smaller vectors, call export_model(model, dimension=N)."
            )


@contextmanager
def _progress(total: int, shown: bool | None) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each finished batch's size."""
    options: dict[str, Any] = {}
    if not shown:
        # Even a hidden bar takes longer to make than a query takes to encode.
        if shown is not None or total <= 1 or within_job():
            yield lambda size: None
            return
        options = {"delay": _SECONDS_BEFORE_BAR, "leave": False}
    if shown or (is_watched() and logging.getLogger("skipthought_tf").level == logging.NOTSET):
        options["disable"] = False
    with one_job(), progress_bar(total=total, desc="Encoding", unit=" texts", **options) as bar:
        yield bar.update

"""A sentence-transformers model with its transformer in int8. This runs in `Teacher`'s worker."""

import functools
import gc
import logging
import os
import re
import tempfile
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import loky
import numpy as np
import tqdm

from skipthought_tf.errors import SkipThoughtError, first_line, import_extra
from skipthought_tf.native_logs import silenced

_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_PROBES = ["It was late.", "The printer jams whenever the second tray is more than half full."]
_E5 = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)", re.IGNORECASE)
_LEAST_AGREEMENT = 0.95
_CHARACTERS_PER_CORE = 1000  # In a batch. Larger ones fall out of the cache.


class Identity(NamedTuple):
    """What is known of a teacher. A folder has no revision."""

    name: str
    revision: str | None
    dimension: int

    def __str__(self) -> str:
        return f"{self.name}, revision {self.revision}" if self.revision else self.name


def identify(name: str) -> Identity:
    """Load the model, and say which it is."""
    model = _load(name)
    gc.freeze()  # The worker collects after each call, and PyTorch's objects would make that slow.
    if Path(name).is_dir():
        return Identity(Path(name).resolve().name, None, model.get_embedding_dimension())
    card = model.model_card_data
    return Identity(
        card.base_model or name, card.base_model_revision, model.get_embedding_dimension()
    )


def speed_up(name: str) -> str | None:
    """Hand the transformer to ONNX Runtime. Returns the reason if it has to stay in PyTorch.

    The tokenizer, the prompts, the pooling and any later layers remain the library's.
    """
    model = _load(name)
    exact = model.encode(_PROBES, normalize_embeddings=True)
    try:
        with silenced():
            forward = _in_int8(model[0].model, model.preprocess(_PROBES[:1] * 2 + ["Yes."]))
    except Exception as error:  # Exporters raise whatever an unusual architecture provokes.
        return first_line(error)
    original, model[0].model.forward = model[0].model.forward, forward
    agreement = np.sum(exact * model.encode(_PROBES, normalize_embeddings=True), axis=1).min()
    if agreement >= _LEAST_AGREEMENT:
        return None
    model[0].model.forward = original
    return f"int8 changes its vectors (cosine {agreement:.2f})"


def encode(name: str, texts: list[str]) -> np.ndarray:
    """Return vectors of unit length."""
    rows = max(1, _CHARACTERS_PER_CORE * len(texts) // sum(len(text) + 10 for text in texts))
    size = rows * loky.cpu_count()
    return _load(name).encode(texts, batch_size=size, normalize_embeddings=True)


def known_words(name: str) -> tuple[list[str], list[str]]:
    """Return the tokenizer's whole words, and its pieces that may be words or only begin them.

    WordPiece keeps real words whole and marks the fragments. SentencePiece and BPE mark where a
    word starts, so theirs cannot be told from words.
    """
    tokenizer = _load(name).tokenizer
    entries = tokenizer.get_vocab()
    pieces = {i: tokenizer.decode([i]).strip() for i in sorted(entries.values())}
    pieces = {i: piece for i, piece in pieces.items() if piece.isalpha()}
    alone = tokenizer([f" {piece}" for piece in pieces.values()], add_special_tokens=False)
    starts = (
        p for (i, p), ids in zip(pieces.items(), alone["input_ids"], strict=True) if ids == [i]
    )
    words = list(dict.fromkeys(map(str.lower, starts)))
    marks_fragments = any(re.match(r"##\w", entry) for entry in entries)
    return (words, []) if marks_fragments else ([], words)


@functools.cache
def _load(name: str) -> Any:
    os.environ |= {"USE_TF": "0", "TRANSFORMERS_VERBOSITY": "error"}
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    tqdm.tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which a killed worker leaks.
    library = import_extra("sentence_transformers", "teacher")
    for module in ("onnx", "onnxruntime"):
        import_extra(module, "teacher")
    import_extra("transformers", "teacher").logging.disable_progress_bar()
    try:
        model = library.SentenceTransformer(name, device="cpu", trust_remote_code=False)
        has_pooling = library.util.is_sentence_transformer_model(name)
    except Exception as error:  # The hub, its HTTP client and each model have their own.
        if "trust_remote_code" in str(error):
            raise SkipThoughtError(
                f"The teacher {name} needs code from its own repository, which is never run. "
                "Choose a model that sentence-transformers loads by itself."
            ) from None
        raise SkipThoughtError(
            f"Could not load the teacher {name}: {first_line(error)}. It must be a local folder "
            "of a sentence-transformers model or, with a network, the name of one on "
            "huggingface.co, such as sentence-transformers/all-MiniLM-L6-v2."
        ) from None
    config = getattr(model.transformers_model, "config", None)
    if not has_pooling or "Classification" in str(getattr(config, "architectures", "")):
        raise SkipThoughtError(
            f"The teacher {name} is not a sentence-transformers model, so the mean of its states "
            "would be a poor sentence vector. Choose one such as sentence-transformers/"
            "all-MiniLM-L6-v2, or give it its pooling and save it with that library."
        )
    _set_prompts(model, name)
    return model.float()  # ONNX Runtime takes no half precision, and a CPU gains nothing by it.


def _set_prompts(model: Any, name: str) -> None:
    # The E5 models need prefixes, which they state only in their documentation.
    if not any(model.prompts.values()) and _E5.search(Path(name).name):
        model.prompts = {"query": "query: "}
        model.default_prompt_name = "query"


def _in_int8(transformer: Any, example: dict[str, Any]) -> Any:
    """Return a replacement for the transformer's `forward`."""
    import onnxruntime
    import torch
    from onnxruntime.quantization import quantize_dynamic

    names = [name for name in _INPUTS if name in example]

    class Positional(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.transformer = transformer

        def forward(self, *inputs: Any) -> Any:
            return self.transformer(**dict(zip(names, inputs, strict=True))).last_hidden_state

    transformer.set_attn_implementation("eager")  # The default exports with slow checks for NaN.
    # A share of the batch for each core is faster than all cores on each op.
    options, cores = onnxruntime.SessionOptions(), loky.cpu_count()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as scratch:
        exact, small = (str(Path(scratch) / f"{each}.onnx") for each in ("exact", "int8"))
        torch.onnx.export(
            Positional().eval(),
            tuple(example[name] for name in names),
            exact,
            input_names=names,
            output_names=["states"],
            dynamic_axes={name: {0: "batch", 1: "time"} for name in [*names, "states"]},
            dynamo=False,
        )
        # Without reduce_range, sums overflow on a CPU that has no int8 instructions.
        quantize_dynamic(exact, small, ["MatMul"], per_channel=True, reduce_range=True)
        session = onnxruntime.InferenceSession(small, options, ["CPUExecutionProvider"])
    torch.set_num_threads(1)  # Its idle threads would spin against ONNX Runtime's.
    read, threads = [each.name for each in session.get_inputs()], ThreadPoolExecutor(cores)

    def forward(**features: Any) -> dict[str, Any]:
        def run(rows: np.ndarray) -> np.ndarray:
            return session.run(None, {name: features[name].numpy()[rows] for name in read})[0]

        size = len(features["input_ids"])
        states = threads.map(run, np.array_split(np.arange(size), min(size, cores)))
        return {"last_hidden_state": torch.from_numpy(np.concatenate(list(states)))}

    return forward

"""Giving a run its base: settling the share without labels, and keeping a copy of the model.

The base is frozen, so training never runs it. It joins the trained model at export.
"""

import dataclasses
import itertools
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.errors import SkipThoughtError, import_extra, option
from skipthought_tf.models.transformer.base import Base
from skipthought_tf.models.transformer.pretrained import Pretrained
from skipthought_tf.models.transformer.tokenizer import WordPieceTokenizer
from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.batching import encode_in_batches
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.text.wordpiece import Role, WordPieces
from skipthought_tf.training.base_share import choose_share
from skipthought_tf.training.request import Request
from skipthought_tf.training.run_folder import Run

logger = logging.getLogger(__name__)

Facts = dict[str, Any]  # What a run's manifest and its exports' cards say of the base.

# A search model's base reads a passage's opening, and its own parts read the whole.
SEARCH_TOKENS = 128
_FOLDER_PREFIX = "base-"
_GROWTH_THAT_IS_TESTED_AGAIN = 2


def base_for(request: Request, config: Config, existing: Run | None) -> Pretrained | None:
    """Return the base that is named, or else that of the run or of the model it starts from."""
    if request.base is not None:
        return _named_base(request.base, config)
    if existing:
        return _stored_base(existing.folder, existing.origin.base)
    if not (request.parent and (facts := request.parent.base)):
        return None
    if (run := Run.find(request.parent.path)) is None:
        raise SkipThoughtError(
            f"{request.parent.path} has the base {facts['name']}, and no run that holds its "
            f"files. Name it again with {option('base')}."
        )
    return _stored_base(run.folder, facts)


def with_base(run: Run, base: Pretrained | None, corpus: Corpus, earlier: Facts | None) -> Run:
    """Store a base and its share in a run, delete any other base's copy, and return the run."""
    if base is None:
        return run
    facts = _settle(run.folder, base, corpus, run.config, earlier)
    run = dataclasses.replace(run, origin=dataclasses.replace(run.origin, base=facts))
    run.save()
    for path in run.folder.glob(f"*{_FOLDER_PREFIX}*"):
        if path.name != f"{_FOLDER_PREFIX}{facts['checksum']}":
            shutil.rmtree(path, ignore_errors=True)
    return run


def base_layer(folder: Path, facts: Facts | None, config: Config) -> Base | None:
    """Return the layer that joins a run's base to its vectors, or None if it has no share."""
    if not (facts and facts["share"] and (found := _stored_base(folder, facts))):
        return None
    tokenizer = WordPieceTokenizer(
        dataclasses.replace(found.vocabulary, max_tokens=facts["tokens_read"])
    )
    return Base(tokenizer, found.encoder(), facts["share"])


def _named_base(name: str, config: Config) -> Pretrained:
    """Return the named model, or raise any mistake, before long work begins."""
    if config.decodes:
        raise SkipThoughtError(
            f"A base is for the default and the search preset. objective={config.objective} is "
            f"trained as in the papers: give it {option('vectors')} instead."
        )
    for module in ("tokenizers", "safetensors", *("onnxruntime", "tf2onnx") * config.is_search):
        import_extra(module, "pretrained")
    return Pretrained.find(name)


def _stored_base(folder: Path, facts: Facts | None) -> Pretrained | None:
    """Return the copy of its base that a run folder holds, if it has one."""
    if not facts:
        return None
    if not (copy := folder / f"{_FOLDER_PREFIX}{facts['checksum']}").is_dir():
        raise SkipThoughtError(
            f"The run's copy of its base, {copy}, is gone. Train with "
            f"{option('base', facts['name'])} to fetch it again."
        )
    return Pretrained(copy, facts["name"], facts.get("revision"))


def _settle(
    folder: Path, found: Pretrained, corpus: Corpus, config: Config, earlier: Facts | None
) -> Facts:
    """Copy a base into a run folder, and return the facts to record of it.

    The `earlier` share stays if it is this base's, and the text has the same language and about
    the same size. So a retraining does not run the transformer.
    """
    checksum, documents = found.checksum(), corpus.manifest["documents"]
    if (
        earlier
        and (earlier["checksum"], earlier["language"]) == (checksum, corpus.language)
        and _is_about(documents, earlier["documents"])
    ):
        facts = earlier
        logger.info(f"The base {found.name} keeps its share of {facts['share']:.0%}")
    else:
        vocabulary = _vocabulary(found, config)
        facts = {
            "name": found.name,
            **({"revision": found.revision} if found.revision else {}),
            **choose_share(found.name, _encoder(found, vocabulary), vocabulary, corpus, config),
            "tokens_read": vocabulary.max_tokens,
            "checksum": checksum,
            "documents": documents,
            "language": corpus.language,
        }
    found.copy_to(folder / f"{_FOLDER_PREFIX}{checksum}")
    return facts


def _is_about(count: int, other: int) -> bool:
    return max(count, other) < _GROWTH_THAT_IS_TESTED_AGAIN * min(count, other)


def _vocabulary(found: Pretrained, config: Config) -> WordPieces:
    most = SEARCH_TOKENS if config.is_search else found.vocabulary.max_tokens
    return dataclasses.replace(found.vocabulary, max_tokens=min(most, found.vocabulary.max_tokens))


def _encoder(found: Pretrained, vocabulary: WordPieces) -> Callable[[list[str], Role], np.ndarray]:
    """Return a function from texts to unit vectors, as the base will read them."""
    encoder = found.encoder()
    embed = tf.function(lambda ids: encoder(ids), autograph=False).get_concrete_function(
        tf.TensorSpec([None, None], tf.int32)
    )

    def encode(texts: list[str], role: Role) -> np.ndarray:
        def encode_batch(batch: np.ndarray) -> tf.Tensor:
            rows = [vocabulary.token_ids(text, role) for text in batch]
            return embed(np.array([*itertools.zip_longest(*rows, fillvalue=0)], np.int32).T)

        with progress_bar(
            total=len(texts), desc="Testing the base", unit=" texts", delay=2, leave=False
        ) as bar:
            return unit_rows(
                encode_in_batches(encode_batch, texts, encoder.dimension, 8, bar.update)
            )

    return encode

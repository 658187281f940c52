"""`skipthought generate`: what the decoder expects next to a sentence."""

import math
from collections.abc import Sequence

import tensorflow as tf

from skipthought_tf.api import Model, folder_path
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.skip_thought.model import SkipThought
from skipthought_tf.runtime.batching import as_bytes
from skipthought_tf.training.run_folder import Run

_BATCH_SIZE = 128


def generate(
    model: Model,
    sentences: str | Sequence[str],
    *,
    offset: int = 1,
    temperature: float = 0.0,
    seed: int = 0,
) -> list[str]:
    """The sentence that the decoder expects at `offset` from each of `sentences`.

    It decodes from the run's checkpoint, since an export holds no decoder.

    Args:
        model: A model that `train` made with a decoder.
        sentences: One or several.
        offset: 1 for the next sentence, -1 for the previous.
        temperature: 0 decodes greedily, as the paper does. Above 0 it samples,
        seed: with this seed.

    Example:
        >>> len(st.generate("model", ["The cat saw a dog.", "The owl met a hen."]))
        2
    """
    if not 0 <= temperature < math.inf or seed < 0:
        raise SkipThoughtError(
            f"--temperature and --seed must be 0 or more. Received: {temperature} and {seed}."
        )
    model = folder_path(model)
    run = Run.require(model, "generate")
    if not run.config.decodes:
        raise SkipThoughtError(
            f"{model} has no decoder: it was trained with objective={run.config.objective}. "
            "Train a model with one, for example with --preset bi-T-skip."
        )
    if offset not in run.config.offsets:
        raise SkipThoughtError(
            f"{model} predicts the sentences at offsets {list(run.config.offsets)}, not {offset}."
        )
    trained, vocabulary = run.trained_model()[0], run.lexicon.vocabulary
    assert isinstance(trained, SkipThought)
    texts, decoded = as_bytes(sentences), []
    for start in range(0, len(texts), _BATCH_SIZE):
        ids = trained.backbone.tokenizer(tf.constant(texts[start : start + _BATCH_SIZE])).numpy()
        decoded += trained.generate(ids, offset, run.config.max_length, temperature, seed + start)
    return [" ".join(vocabulary.words[word] for word in row) for row in decoded]

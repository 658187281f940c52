"""A stand-in that can be judged, for a model that has learnt from the held-out documents too."""

import logging

import tensorflow as tf

from skipthought_tf.data.batches import make_vocabulary, read_steps
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.training.build import build_model, build_optimizer, make_examples, with_lessons
from skipthought_tf.training.run_folder import Run

logger = logging.getLogger(__name__)

_MOST_STEPS = 150  # So that the verdict does not double the wait.


def rehearse(run: Run, corpus: Corpus, steps: int) -> tuple[Bundle, Bundle]:
    """The same recipe without those documents: after up to `steps`, and before."""
    logger.info(
        "For the verdict, training once more without the held-out documents "
        "(--set hold_out=true trains only that model)"
    )
    config = run.config.for_inference().updated({"hold_out": True})
    vocabulary = make_vocabulary(corpus, config)
    vectors, lessons = run.lexicon.vectors, run.lexicon.lessons
    if vectors and lessons:
        # The smaller vocabulary is the start of the run's, so the lessons' ids still hold.
        vectors, lessons = vectors.only(vocabulary), lessons.of_splits(["train"])
    model = build_model(config, vocabulary, corpus, vectors, lessons)
    untrained = Bundle.served(model.backbone)
    examples = make_examples(corpus, vocabulary, config, "train")
    steps = min(steps, examples.enough_steps or steps, _MOST_STEPS)
    batches = read_steps(with_lessons(examples, lessons, "train"), tf.data.Dataset.range(steps))
    model.compile(build_optimizer(config))
    model.fit(batches, shuffle=False, verbose=0)
    return Bundle.served(model.backbone), untrained

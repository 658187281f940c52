"""Training on a corpus, on one worker or several."""

import dataclasses
import math

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import config as tf_config  # The public API cannot switch back.

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.examples import Batches
from skipthought_tf.data.lessons import Lessons
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.weights import named_weights, weight_values
from skipthought_tf.models.objective import Objective
from skipthought_tf.models.word_mapping import can_map
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.training.budget import STUDENTS_SHARE, Budget, Progress
from skipthought_tf.training.build import (
    build_optimizer,
    initial_model,
    make_examples,
    survey_corpus,
    with_lessons,
)
from skipthought_tf.training.checkpoints import compile_for_checkpoints
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.loop import Loop, Watcher
from skipthought_tf.training.run_folder import Run


def lead(
    run: Run, corpus: Corpus, budget: Budget, cluster: Cluster, watcher: Watcher | None = None
) -> Progress:
    """Train from the run's newest checkpoint, as the only worker or as the chief."""
    vocabulary = run.lexicon.vocabulary
    words = [vocabulary.words, vocabulary.spelling()]
    cluster.json_from_chief([vars(run.config), words, corpus.fingerprint, vars(budget)])
    _agree_on_corpus(cluster, matches=True)
    _lessons_from_chief(run.lexicon.lessons, cluster)
    return _train(run.config, run.lexicon, corpus, budget, cluster, run, watcher)


def follow(corpus: Corpus, cluster: Cluster) -> None:
    """Train as one of the other workers, with the chief's settings, budget and weights."""
    settings, words, fingerprint, limits = cluster.json_from_chief(None)
    _agree_on_corpus(cluster, matches=fingerprint == corpus.fingerprint)
    lessons = _lessons_from_chief(None, cluster)
    config, vocabulary = Config().updated(settings), Vocabulary.spelt(*words)
    surveys = survey_corpus(config, vocabulary, corpus)  # They may decide the weights' shapes.
    lexicon = dataclasses.replace(Lexicon.guessed(vocabulary), surveys=surveys, lessons=lessons)
    _train(config, lexicon, corpus, Budget(**limits), cluster)


def continued(config: Config, lexicon: Lexicon, parent: Run) -> Objective:
    """A model that takes over the parent's weights, whose vocabulary is the start of this one's.

    A new word that has a pretrained vector starts where vocabulary expansion would put it.
    """
    # The parent's vectors need not have the size of its embeddings, so they set no row here.
    model = initial_model(dataclasses.replace(config, embeddings="random"), lexicon)
    inherited = weight_values(parent.trained_model()[0])
    learnt = {id(w) for part in model.learners() for w in part.weights}
    for name, weight in named_weights(model).items():
        if weight.trainable or id(weight) in learnt:
            value = weight.numpy()
            weight.assign(np.concatenate([inherited[name], value[len(inherited[name]) :]]))
    source, old, new = lexicon.vectors, parent.lexicon.vocabulary, lexicon.vocabulary
    if source and can_map(old, source):
        added = [word for word in source.words if word in new and word not in old]
        for part in model.learners():
            part.add_words(old, new, source, added)
    compile_for_checkpoints(model, build_optimizer(config))
    return model


def validation_steps(validation: Batches, config: Config) -> int:
    """How many batches each check reads."""
    wanted = math.ceil(config.validation_examples / config.batch_size)
    return min(wanted, validation.steps_per_epoch)


def perplexity(loss: float) -> float:
    """`exp(loss)`, capped so that a diverged run still gives a finite number."""
    return math.exp(min(loss, 700))


def _agree_on_corpus(cluster: Cluster, matches: bool) -> None:
    if cluster.any(not matches)[0]:
        raise SkipThoughtError("The workers were given different text. Give each the same input.")


def _lessons_from_chief(lessons: Lessons | None, cluster: Cluster) -> Lessons | None:
    arrays = cluster.arrays_from_chief(lessons.arrays() if lessons else {})
    return Lessons.from_arrays(arrays) if arrays else None


def _train(
    config: Config,
    lexicon: Lexicon,
    corpus: Corpus,
    budget: Budget,
    cluster: Cluster,
    run: Run | None = None,
    watcher: Watcher | None = None,
) -> Progress:
    if config.deterministic and config.layout == "packed" and tf.config.list_logical_devices("GPU"):
        raise SkipThoughtError("On a GPU, deterministic=true needs layout=padded or auto.")
    with cluster.strategy.scope():
        model = initial_model(config, lexicon)
        compile_for_checkpoints(model, build_optimizer(config), config.xla)
    examples = make_examples(corpus, lexicon.vocabulary, config, "train")
    held_out = make_examples(corpus, lexicon.vocabulary, config, "validation")
    steps = validation_steps(held_out, config)
    dataset = cluster.batches(with_lessons(held_out, lexicon.lessons, "validation"), 0, steps)

    def validate() -> dict[str, float]:
        loss = float(model.evaluate(dataset, steps=steps, verbose=0, return_dict=True)["loss"])
        model.reset_metrics()
        extra = {"validation_perplexity": perplexity(loss)} if config.decodes else {}
        return {"validation_loss": loss, **extra}

    plan = budget.plan(config, examples)
    loop = Loop(model, validate, plan, cluster, run.folder if run else None)
    if lexicon.lessons and not loop.progress.step:
        loop.progress.seconds = spent = lexicon.lessons.seconds
        # Loading a teacher can outlast a tiny budget, and the student still gets its half.
        loop.progress.budget_start = max(0.0, spent - (1 - STUDENTS_SHARE) * plan.seconds)
    if run and run.finished_step() == loop.progress.step:
        loop.progress.budget_start = loop.progress.seconds
    batches = with_lessons(examples, lexicon.lessons, "train")
    if not config.deterministic or tf_config.is_op_determinism_enabled():
        return loop.run(batches, config.tensorboard, watcher)
    return _run_deterministically(loop, batches, config.tensorboard, watcher)


def _run_deterministically(
    loop: Loop, batches: Batches, tensorboard: bool, watcher: Watcher | None
) -> Progress:
    """The switch is the whole process's, and under it a GPU refuses an export's sparse product."""

    def watch(step: int) -> None:
        tf_config.disable_op_determinism()
        if watcher:
            watcher(step)
        tf_config.enable_op_determinism()

    tf_config.enable_op_determinism()
    try:
        return loop.run(batches, tensorboard, watch)
    finally:
        tf_config.disable_op_determinism()

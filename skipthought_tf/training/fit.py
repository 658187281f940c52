"""The second step of `train`: fitting a run's model to its corpus, on one worker or several."""

import dataclasses
import math

import tensorflow as tf

from skipthought_tf import compat
from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.distillation_targets import DistillationTargets
from skipthought_tf.data.examples import Batches
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.training.budget import STUDENTS_SHARE, Budget, Progress
from skipthought_tf.training.build import (
    build_optimizer,
    initial_model,
    make_examples,
    measure_corpus,
    with_targets,
)
from skipthought_tf.training.checkpoints import compile_for_checkpoints
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.loop import Hooks, Loop
from skipthought_tf.training.run_folder import Run


def fit(run: Run, corpus: Corpus, budget: Budget, cluster: Cluster, hooks: Hooks) -> Progress:
    """Train from the run's newest checkpoint, as the only worker or as the chief."""
    vocabulary = run.lexicon.vocabulary
    words = [vocabulary.words, vocabulary.spelling()]
    cluster.json_from_chief([vars(run.config), words, corpus.fingerprint, vars(budget)])
    _agree_on_corpus(cluster, matches=True)
    _targets_from_chief(run.lexicon.targets, cluster)
    return _fit(run.config, run.lexicon, corpus, budget, cluster, hooks, run)


def fit_as_worker(corpus: Corpus, cluster: Cluster, hooks: Hooks) -> None:
    """Train as one of the other workers, with the chief's settings, budget and weights."""
    settings, words, fingerprint, limits = cluster.json_from_chief(None)
    _agree_on_corpus(cluster, matches=fingerprint == corpus.fingerprint)
    targets = _targets_from_chief(None, cluster)
    config, vocabulary = Config().updated(settings), Vocabulary.spelt(*words)
    statistics = measure_corpus(config, vocabulary, corpus)  # They may decide the weights' shapes.
    lexicon = dataclasses.replace(
        Lexicon.guessed(vocabulary), statistics=statistics, targets=targets
    )
    _fit(config, lexicon, corpus, Budget(**limits), cluster, hooks)


def validation_steps(validation: Batches, config: Config) -> int:
    """Return how many batches each validation reads."""
    wanted = math.ceil(config.validation_examples / config.batch_size)
    return min(wanted, validation.steps_per_epoch)


def perplexity(loss: float) -> float:
    """Return `exp(loss)`, capped so that a diverged run still gives a finite number."""
    return math.exp(min(loss, 700))


def _agree_on_corpus(cluster: Cluster, matches: bool) -> None:
    if cluster.any(not matches)[0]:
        raise SkipThoughtError("The workers were given different text. Give each the same input.")


def _targets_from_chief(
    targets: DistillationTargets | None, cluster: Cluster
) -> DistillationTargets | None:
    arrays = cluster.arrays_from_chief(targets.arrays() if targets else {})
    return DistillationTargets.from_arrays(arrays) if arrays else None


def _fit(
    config: Config,
    lexicon: Lexicon,
    corpus: Corpus,
    budget: Budget,
    cluster: Cluster,
    hooks: Hooks,
    run: Run | None = None,
) -> Progress:
    if config.deterministic and config.layout == "packed" and tf.config.list_logical_devices("GPU"):
        raise SkipThoughtError("On a GPU, deterministic=true needs layout=padded or auto.")
    with cluster.strategy.scope():
        model = initial_model(config, lexicon)
        compile_for_checkpoints(model, build_optimizer(config), config.xla)
    examples = make_examples(corpus, lexicon.vocabulary, config, "train")
    held_out = make_examples(corpus, lexicon.vocabulary, config, "validation")
    steps = validation_steps(held_out, config)
    dataset = cluster.batches(with_targets(held_out, lexicon.targets, "validation"), 0, steps)

    def validate() -> dict[str, float]:
        loss = float(model.evaluate(dataset, steps=steps, verbose=0, return_dict=True)["loss"])
        model.reset_metrics()
        extra = {"validation_perplexity": perplexity(loss)} if config.decodes else {}
        return {"validation_loss": loss, **extra}

    schedule = budget.schedule(config, examples, taught=bool(lexicon.targets))
    loop = Loop(model, validate, schedule, cluster, run.folder if run else None)
    if lexicon.targets and not loop.progress.step:
        loop.progress.seconds = spent = lexicon.targets.seconds
        # Loading a teacher can outlast a tiny budget, and the student still gets its half.
        loop.progress.budget_start = max(0.0, spent - (1 - STUDENTS_SHARE) * schedule.seconds)
    if run and run.finished_step() == loop.progress.step:
        loop.progress.budget_start = loop.progress.seconds
    batches = with_targets(examples, lexicon.targets, "train")
    if not config.deterministic or compat.is_op_determinism_enabled():
        return loop.run(batches, config.tensorboard, hooks)
    return _run_deterministically(loop, batches, config.tensorboard, hooks)


def _run_deterministically(
    loop: Loop, batches: Batches, tensorboard: bool, hooks: Hooks
) -> Progress:
    """Make only the steps deterministic, as a GPU would refuse an export's sparse product."""

    def on_checkpoint(step: int) -> None:
        compat.disable_op_determinism()
        if hooks.on_checkpoint:
            hooks.on_checkpoint(step)
        tf.config.experimental.enable_op_determinism()

    tf.config.experimental.enable_op_determinism()
    try:
        return loop.run(batches, tensorboard, Hooks(hooks.callbacks, on_checkpoint))
    finally:
        compat.disable_op_determinism()

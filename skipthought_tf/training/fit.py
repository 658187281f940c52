"""Resumable training through `model.fit`."""

import dataclasses
import logging

import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.batches import make_examples
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.build import build_model, build_optimizer
from skipthought_tf.models.objective import Objective
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.training.budget import Budget, Progress
from skipthought_tf.training.checkpoints import training_state
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.initialisation import initial_model
from skipthought_tf.training.metrics_log import MetricsLog
from skipthought_tf.training.reporter import Reporter
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.signals import deferred_interrupts
from skipthought_tf.training.supervisor import Supervisor

logger = logging.getLogger(__name__)

_ENDLESS = 2**31 - 1


def lead(run: Run, corpus: Corpus, budget: Budget, cluster: Cluster) -> Progress:
    """Train from the run's newest checkpoint, as the only worker or as the chief."""
    vocabulary = run.lexicon.vocabulary
    plan = [dataclasses.asdict(run.config), vocabulary.words, corpus.fingerprint, vars(budget)]
    cluster.json_from_chief(plan)
    _agree_on_corpus(cluster, matches=True)
    with cluster.strategy.scope():
        model = compiled(initial_model(run.config, run.lexicon), run.config)
    progress = run.checkpoints.restore(model) or Progress()
    if progress.step:
        logger.info(f"Resuming from step {progress.step:,}")
    if run.finished_step() == progress.step:
        progress.budget_start = progress.seconds
    return _fit(model, run.config, corpus, vocabulary, budget, progress, cluster, run)


def follow(corpus: Corpus, cluster: Cluster) -> None:
    """Train as one of the other workers, with the chief's settings, budget and weights."""
    settings, words, fingerprint, limits = cluster.json_from_chief(None)
    _agree_on_corpus(cluster, matches=fingerprint == corpus.fingerprint)
    config, vocabulary = Config().updated(settings), Vocabulary(words)
    with cluster.strategy.scope():
        model = compiled(build_model(config, vocabulary), config)
    _fit(model, config, corpus, vocabulary, Budget(**limits), Progress(), cluster, None)


def compiled(model: Objective, config: Config) -> Objective:
    """The model with its optimizer's state created, so that a checkpoint can fill it."""
    model.compile(build_optimizer(config), jit_compile=config.xla)
    model.optimizer.build(model.trainable_weights)
    return model


def _agree_on_corpus(cluster: Cluster, matches: bool) -> None:
    if cluster.any(not matches)[0]:
        raise SkipThoughtError("The workers were given different text. Give each the same input.")


def _fit(
    model: Objective,
    config: Config,
    corpus: Corpus,
    vocabulary: Vocabulary,
    budget: Budget,
    progress: Progress,
    cluster: Cluster,
    run: Run | None,
) -> Progress:
    if config.deterministic:
        tf.config.experimental.enable_op_determinism()
    if cluster.has_peers:
        progress = Progress(**cluster.json_from_chief(dataclasses.asdict(progress)))
        for variable in training_state(model).values():
            variable.assign(cluster.array_from_chief(variable.numpy()))

    examples = make_examples(corpus, vocabulary, config, "train")
    validation = make_examples(corpus, vocabulary, config, "validation")
    supervisor = Supervisor(config, budget, progress, examples.steps_per_epoch, validation, cluster)
    supervisor.set_model(model)
    if progress.has_converged(config) or supervisor.share_done() >= 1:
        logger.info(f"Nothing is left to train at step {progress.step:,}")
        return progress
    if run:
        log = MetricsLog(run.folder, progress.step, config.tensorboard)
        supervisor.reporter = Reporter(log, config, progress, supervisor.share_done())
        supervisor.checkpoints = run.checkpoints

    try:
        with deferred_interrupts() as supervisor.signalled:
            model.fit(
                cluster.batches(examples, progress.step, _ENDLESS),
                steps_per_epoch=_ENDLESS - progress.step,
                callbacks=[supervisor],
                shuffle=False,
                verbose=0,
            )
    except FloatingPointError:
        raise SkipThoughtError(
            f"The loss or a weight is not finite at step {progress.step:,}. {_kept(run)}"
            "Run again with a lower learning_rate or with clipping."
        ) from None
    except OSError as error:
        raise SkipThoughtError(
            f"Could not save step {progress.step:,}: {error.strerror or error}. {_kept(run)}"
            "Make room, and run the same command again."
        ) from error
    finally:
        if supervisor.reporter:
            supervisor.reporter.close()
    if supervisor.interrupted:
        raise KeyboardInterrupt(
            f"interrupted; step {progress.step:,} is saved, and the same command carries on"
        )
    if progress.has_converged(config):
        logger.info(f"Stopped early: validation loss was lowest at step {progress.best_step:,}")
    return progress


def _kept(run: Run | None) -> str:
    steps = run.checkpoints.steps() if run else []
    return f"The checkpoint of step {steps[0]:,} is kept. " if steps else ""

"""Makes a prediction head, starts it from the linear probe, and scores it."""

import numpy as np
from scipy import linalg

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.finetuning.labelled_parts import Parts
from skipthought_tf.layers.task_head import TaskHead
from skipthought_tf.scoring import metrics
from skipthought_tf.scoring.datasets.labelled import Examples, LabelledSentences, repeat_groups
from skipthought_tf.scoring.protocols.folds import subsample
from skipthought_tf.scoring.protocols.probe import Features, Probe, SoftmaxRegression
from skipthought_tf.scoring.protocols.probing import pair_features, soft_labels

_MOST_GRADES = 5
_MOST_PROBE_ROWS = 100_000
# The typical length of the features. Adam's step is the same for any weight, so this sets how
# fast the head learns beside the encoder.
_FEATURE_LENGTH = 4.0


def new_head(parts: Parts, dimension: int) -> TaskHead:
    """Return an untrained head with the examples' classes, or grades that span their scores."""
    if isinstance(parts.examples, LabelledSentences):
        return TaskHead(dimension, classes=parts.examples.classes)
    scores = np.unique(parts.examples.targets[np.concatenate([parts.train, parts.validation])])
    if len(scores) < 2:
        scores = np.unique(parts.examples.targets)
    grades = np.linspace(scores[0], scores[-1], min(len(scores), _MOST_GRADES))
    return TaskHead(dimension, grades=grades.tolist())


def target_probabilities(head: TaskHead, examples: Examples) -> np.ndarray:
    """Return the probabilities that the head's softmax should give for each example."""
    if head.grades:
        return soft_labels(examples.targets, np.array(head.grades)).astype(np.float32)
    return (examples.targets[:, np.newaxis] == np.arange(len(head.classes))).astype(np.float32)


def fit_as_probe(head: TaskHead, encoder: Bundle, parts: Parts) -> None:
    """Set the head to the frozen encoder's probe, tuned as `skipthought evaluate` tunes it."""
    examples, targets = parts.examples, target_probabilities(head, parts.examples)

    def features_of(rows: np.ndarray) -> Features:
        vectors = encoder.encode(examples.texts_of(rows))
        return Features.join(*(pair_features(vectors) if head.grades else [vectors]))

    validation, truth = features_of(parts.validation), examples.targets[parts.validation]

    def error(probe: Probe) -> float:
        log_probabilities = probe.log_probabilities(validation)
        if head.grades:
            scores = np.exp(log_probabilities) @ np.array(head.grades)
            return -float(np.nan_to_num(metrics.pearson(truth, scores)))
        return -float(log_probabilities[np.arange(len(truth)), truth].mean())

    rows = subsample(examples, parts.train, _MOST_PROBE_ROWS, seed=0)
    probe = SoftmaxRegression(features_of(rows), targets[rows]).tune(error)
    spread = np.sqrt(np.square(validation.dense - probe.centre).sum(axis=1).mean())
    scale = _FEATURE_LENGTH / (spread or 1.0)
    to_logits = linalg.helmert(targets.shape[1])  # The probe keeps one column fewer.
    head.centre.assign(probe.centre)
    head.scale.assign(scale)
    head.kernel.assign(probe.dense_weights @ to_logits / scale)
    head.bias.assign(probe.bias @ to_logits)


def metric_of(head: TaskHead) -> str:
    """Return the metric that is reported, and by which training stops."""
    return "pearson" if head.grades else "accuracy"


def answer(
    head: TaskHead, encoder: Bundle, examples: Examples, rows: np.ndarray
) -> metrics.Outcome:
    """Score the head's predictions for some rows. The encoder must have no projection."""
    outputs = head.predict(encoder.encode(examples.texts_of(rows)))
    truth = examples.targets[rows]
    if head.grades:
        outcome = metrics.correlation(truth, outputs["scores"].numpy())
    else:
        outcome = metrics.classification(truth, outputs["probabilities"].numpy().argmax(axis=1))
    return outcome.by_group(repeat_groups(examples, rows))

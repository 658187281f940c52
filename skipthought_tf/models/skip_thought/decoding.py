"""Using a trained decoder: sampling, beam search, and the probability of a given sentence.

Each function takes `step`, which reads the ids `[batch]` of the words just chosen and the
decoder's states, and returns the next word's logits and the new states. A row leaves the batch as
soon as its result is settled.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from skipthought_tf.models.skip_thought.decoder import States
from skipthought_tf.text.vocabulary import END, PADDING, UNKNOWN

Step = Callable[[tf.Tensor, States], tuple[tf.Tensor, States]]

_NOT_WRITTEN = [PADDING, UNKNOWN]
_COLDEST = 1e-30  # Logits divided by a lower temperature would overflow.


def sample(
    step: Step,
    states: States,
    max_length: int,
    temperature: float = 0.0,
    top_p: float = 1.0,
    seed: int = 0,
) -> list[list[int]]:
    """Draw a sentence for each row, word by word. At temperature 0 this is greedy decoding.

    Below 1, `top_p` draws each word from the fewest likeliest words whose probabilities sum to it,
    which is the nucleus sampling of Holtzman et al. (2020).
    """
    random = np.random.default_rng(seed)
    sentences: list[list[int]] = [[] for _ in range(_rows(states))]
    rows, words = np.arange(len(sentences)), np.full(len(sentences), PADDING)
    for _ in range(max_length):
        if not len(rows):
            break
        logits, states = step(words, states)
        scores = _of_written_words(logits)
        if temperature:
            scores /= max(temperature, _COLDEST)
        words = _draw(scores, top_p, random) if temperature else scores.argmax(axis=1)
        if END in words:
            rows, words, states = _take((rows, words, states), np.flatnonzero(words != END))
        for row, word in zip(rows, words.tolist(), strict=True):
            sentences[row].append(word)
    return sentences


def beam_search(step: Step, states: States, max_length: int, width: int) -> list[list[int]]:
    """Return for each row the likeliest sentence that a beam of `width` candidates finds.

    A sentence has at most `max_length` words, and its probability includes its end mark.
    """
    rows = np.arange(_rows(states))  # The row that each candidate belongs to.
    totals, words = np.zeros(len(rows)), np.full((len(rows), 1), PADDING)
    best: list[list[int]] = [[] for _ in rows]
    best_totals = np.full(len(rows), -np.inf)
    while len(rows):
        logits, states = step(words[:, -1], states)
        if words.shape[1] > max_length:  # A candidate of full length can only end.
            scores, following = np.asarray(logits)[:, [END]], np.full((len(rows), 1), END)
        else:
            count = min(width, logits.shape[1])
            scores, following = map(np.asarray, tf.math.top_k(_of_written_words(logits), count))
        extended = ((totals - _log_sums(logits))[:, np.newaxis] + scores).ravel()
        chosen = _best_of_each(rows.repeat(scores.shape[1]), extended, width)
        parents = chosen // scores.shape[1]
        rows, totals = rows[parents], extended[chosen]
        words = np.column_stack([words[parents], following.ravel()[chosen]])
        for ended in np.flatnonzero(words[:, -1] == END):
            if totals[ended] > best_totals[row := rows[ended]]:
                best[row], best_totals[row] = words[ended, 1:-1].tolist(), totals[ended]
        # A total only falls, so no candidate can overtake a sentence that has ended.
        hopeful = np.flatnonzero(totals > best_totals[rows])
        rows, totals, words = _take((rows, totals, words), hopeful)
        states = _take(states, parents[hopeful])
    return best


def sentence_log_probabilities(step: Step, states: States, ids: np.ndarray) -> np.ndarray:
    """Return the log-probability of each row of padded `ids`, with its end mark."""
    rows = np.arange(len(ids))
    targets = np.pad(ids, [(0, 0), (0, 1)], constant_values=PADDING)
    targets[rows, (ids != PADDING).sum(axis=1)] = END
    totals, words = np.zeros(len(ids)), np.full(len(ids), PADDING)
    for column in targets.T:
        rows, words, states = _take((rows, words, states), np.flatnonzero(column[rows] != PADDING))
        if not len(rows):
            break
        logits, states = step(words, states)
        words = np.where(column[rows] < logits.shape[1], column[rows], UNKNOWN)
        totals[rows] += np.asarray(logits)[np.arange(len(rows)), words] - _log_sums(logits)
    return totals


def _of_written_words(logits: tf.Tensor) -> np.ndarray:
    """Return the logits, with no chance for the two ids that are no word to write."""
    scores = np.array(logits, np.float32)
    scores[:, _NOT_WRITTEN] = -np.inf
    return scores


def _log_sums(logits: tf.Tensor) -> np.ndarray:
    return tf.reduce_logsumexp(logits, axis=1).numpy()


def _draw(scores: np.ndarray, top_p: float, random: np.random.Generator) -> np.ndarray:
    """Draw a word from the nucleus of each row's softmax, by rejection, which needs no sorting."""
    words, rows = np.empty(len(scores), int), np.arange(len(scores))
    probabilities = np.asarray(tf.nn.softmax(scores)) if top_p < 1 else None
    while len(rows):
        drawn = tf.random.stateless_categorical(scores, 1, random.integers(2**31, size=2)).numpy()
        words[rows] = drawn[:, 0]
        if probabilities is None:
            break
        # A word is outside the nucleus if the likelier ones fill it. So is every less likely one.
        is_likelier = scores > np.take_along_axis(scores, drawn, axis=1)
        outside = np.einsum("ij,ij->i", probabilities, is_likelier) >= top_p
        scores = np.where(is_likelier[outside], scores[outside], -np.inf)
        rows, probabilities = rows[outside], probabilities[outside]
    return words


def _best_of_each(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Return the places of the `count` largest values in each of the ascending `groups`."""
    ranks = np.arange(len(groups)) - np.searchsorted(groups, groups)
    return np.lexsort((-values, groups))[ranks < count]


def _rows(states: States) -> int:
    return tf.nest.flatten(states)[0].shape[0]


def _take(structure: Any, rows: np.ndarray) -> Any:
    """Return these rows of every array and tensor."""
    return tf.nest.map_structure(
        lambda each: tf.gather(each, rows) if tf.is_tensor(each) else each[rows], structure
    )

"""Using a trained decoder: sampling, beam search, and the probability of a given sentence.

Each function takes `step`, which reads the ids `[batch]` of the words just chosen and the
decoder's states, and returns the next word's log-probabilities and the new states.
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from skipthought_tf.models.skip_thought.decoder import States
from skipthought_tf.text.vocabulary import END, PADDING, UNKNOWN

Step = Callable[[tf.Tensor, States], tuple[tf.Tensor, States]]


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
    words = [np.full(_rows(states), PADDING)]
    while len(words) <= max_length and not np.equal(words, END).any(axis=0).all():
        scores, states = _next_word_scores(step, words[-1], states)
        if temperature:
            scores = _nucleus(scores / temperature, top_p)
            # The largest score after Gumbel noise is a draw from the softmax.
            scores += random.gumbel(size=scores.shape)
        words.append(scores.argmax(axis=1))
    return _up_to_end(np.transpose(words)[:, 1:])


def beam_search(step: Step, states: States, max_length: int, width: int) -> list[list[int]]:
    """Return for each row the likeliest sentence that a beam of `width` candidates finds.

    A sentence has at most `max_length` words, and its probability includes its end mark.
    """
    rows = _rows(states)
    first = np.arange(rows)[:, np.newaxis]
    totals = np.zeros((rows, 1), np.float32)
    words = np.full((rows, 1), PADDING)  # The candidates of each row lie together.
    for length in range(max_length + 1):
        scores, states = _next_word_scores(step, words[:, -1], states)
        size, has_ended = scores.shape[1], words[:, -1] == END
        # A candidate that has ended keeps its total, and one of full length can only end.
        may_only_end = has_ended | (length == max_length)
        ending = np.where(has_ended, 0, scores[:, END])
        scores[may_only_end], scores[:, END] = -np.inf, ending
        extended = (totals.reshape(-1, 1) + scores).reshape(rows, -1)
        best, chosen = map(np.asarray, tf.math.top_k(extended, min(width, extended.shape[1])))
        parents = (first * totals.shape[1] + chosen // size).ravel()
        totals, words = best, np.column_stack([words[parents], chosen.ravel() % size])
        states = _take(states, parents)
        # A total only falls, so no candidate can overtake a leader that has ended.
        if (words[:: totals.shape[1], -1] == END).all():
            break
    return _up_to_end(words[:: totals.shape[1], 1:])


def sentence_log_probabilities(step: Step, states: States, ids: np.ndarray) -> np.ndarray:
    """Return the log-probability of each row of padded `ids`, with its end mark."""
    rows = np.arange(len(ids))
    targets = np.pad(ids, [(0, 0), (0, 1)], constant_values=PADDING)
    targets[rows, (ids != PADDING).sum(axis=1)] = END
    totals, previous = np.zeros(len(ids)), np.full(len(ids), PADDING)
    for words in targets.T:
        scores, states = step(previous, states)
        known = np.where(words < scores.shape[1], words, UNKNOWN)
        totals += np.where(words == PADDING, 0, np.asarray(scores)[rows, known])
        previous = words
    return totals


def _next_word_scores(step: Step, words: np.ndarray, states: States) -> tuple[np.ndarray, States]:
    """Return the log-probabilities, with none for the two ids that are no word to write."""
    log_probabilities, states = step(words, states)
    scores = np.array(log_probabilities, np.float32)
    scores[:, [PADDING, UNKNOWN]] = -np.inf
    return scores, states


def _nucleus(scores: np.ndarray, top_p: float) -> np.ndarray:
    if top_p >= 1:
        return scores
    descending = -np.sort(-scores, axis=1)
    probabilities = tf.nn.softmax(descending).numpy()
    kept = (probabilities.cumsum(axis=1) - probabilities < top_p).sum(axis=1, keepdims=True)
    return np.where(scores >= np.take_along_axis(descending, kept - 1, 1), scores, -np.inf)


def _rows(states: States) -> int:
    return tf.nest.flatten(states)[0].shape[0]


def _take(states: States, rows: np.ndarray) -> States:
    return tf.nest.map_structure(lambda state: tf.gather(state, rows), states)


def _up_to_end(words: np.ndarray) -> list[list[int]]:
    return [row[: row.index(END)] if END in row else row for row in words.tolist()]

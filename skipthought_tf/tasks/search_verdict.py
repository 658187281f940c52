"""Whether a model finds documents, judged without labels: by sentences taken out of them."""

import math
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from skipthought_tf.tasks.baselines import CHANCE, MODEL
from skipthought_tf.tasks.bm25 import BM25, DEFAULT_LANGUAGE
from skipthought_tf.tasks.datasets.collection import Collection, Query
from skipthought_tf.tasks.protocols.document_retrieval import DISCOUNTS, DocumentRetrieval
from skipthought_tf.tasks.representations import Encoder
from skipthought_tf.tasks.verdict import Conclusion, Percentage, conclude, mean_percentage
from skipthought_tf.text.keywords import terms

_FEWEST_QUERIES = 30
_MOST_QUERIES = 1000
_MOST_CANDIDATES = 10_000
_MOST_CHARACTERS = 20_000_000
_FEWEST_QUERY_TERMS = 3
# The share of a query's terms, weighted by rarity, that must recur in the rest of its document.
_LEAST_ECHO = 0.4
_CAVEAT = (
    "These queries share their documents' wording, which favours BM25: they do not test finding "
    "the same thing in other words, as with duplicates. `skipthought evaluate --retrieval` does."
)


@dataclass(frozen=True)
class SearchVerdict:
    """How well held-out documents are found from their own sentences, beside BM25.

    Attributes:
        conclusion: How the model compares with BM25, unless it is no better than chance or
            there is too little text to tell.
        queries: How many held-out documents were sought, each by one sentence.
        candidates: How many documents were searched.
        scores: The nDCG@10 of the model and of each baseline.
        leads: The model's score minus each baseline's, paired by query.
    """

    conclusion: Conclusion
    queries: int
    candidates: int
    scores: dict[str, Percentage] = field(default_factory=dict)
    leads: dict[str, Percentage] = field(default_factory=dict)

    @property
    def chance(self) -> float:
        """The nDCG@10 of a blind ranking, in percent."""
        return _chance(self.candidates)

    def to_json(self) -> dict[str, Any]:
        """The verdict as values that `json.dumps` accepts."""
        return {**asdict(self), CHANCE: self.chance, "summary": " ".join(self._findings())}

    def to_text(self) -> str:
        """A table of scores, and what they mean."""
        summary = textwrap.fill(
            "Verdict: " + " ".join(self._findings()), 96, break_on_hyphens=False
        )
        if not self.scores:
            return summary
        width = max(map(len, [*self.scores, CHANCE]))
        lines = [
            f"Finding {self.queries:,} held-out documents among {self.candidates:,}, each from a "
            "sentence taken out of it (nDCG@10, 95% intervals):"
        ]
        for name, score in self.scores.items():
            low, high = max(score.low, 0), min(score.high, 100)
            lines.append(f"  {name:<{width}}  {score.value:5.1f}  [{low:.1f}, {high:.1f}]")
        lines.append(f"  {CHANCE:<{width}}  {self.chance:5.1f}")
        return "\n".join([*lines, summary])

    def _findings(self) -> list[str]:
        if self.conclusion == "too little text":
            return [
                f"there is too little held-out text to tell: {self.queries} documents have a title "
                f"or sentence that their other sentences echo, where {_FEWEST_QUERIES} are needed. "
                "Add documents of several sentences, or measure with your own queries or "
                "duplicates: `skipthought evaluate --retrieval`."
            ]
        lead = self.leads[BM25]
        margin = f"{lead.value:+.1f} points, interval {lead.low:+.1f} to {lead.high:+.1f}"
        findings = [
            {
                "beats": f"the model beats BM25 keyword search ({margin}).",
                "ties": f"the model is within noise of BM25 keyword search ({margin}).",
                "loses": f"the model loses to BM25 keyword search ({margin}).",
                "chance": f"the model is no better than chance (against BM25, {margin}).",
            }[self.conclusion]
        ]
        unbeaten = [name for name, lead in self.leads.items() if name != BM25 and lead.low <= 0]
        if unbeaten and self.conclusion != "chance":
            findings.append(f"It is not clearly ahead of: {', '.join(unbeaten)}.")
        return [*findings, _CAVEAT]


def judge_search(
    held_out: Sequence[Sequence[str]],
    others: Sequence[Sequence[str]],
    model: Encoder,
    baselines: Mapping[str, Encoder],
    language: str | None = None,
    seed: int = 0,
) -> SearchVerdict:
    """Compare `model` with BM25, `baselines` and chance at finding documents it never trained on.

    Args:
        held_out: The documents to find, each as its sentences.
        others: Documents to hide them among, such as the training split's. A sample is read.
        model: The encoder to judge.
        baselines: Other encoders, by name.
        language: The ISO 639-1 code for BM25's stems. The default is English.
        seed: Fixes the samples.
    """
    language, generator = language or DEFAULT_LANGUAGE, np.random.default_rng(seed)
    unseen = _sample(held_out, _MOST_QUERIES, generator)
    documents = unseen + _sample(others, _MOST_CANDIDATES - len(unseen), generator)
    collection = _take_out_queries(documents, len(unseen), language, generator)
    counts = (len(collection.queries), len(documents))
    if len(collection.queries) < _FEWEST_QUERIES:
        return SearchVerdict("too little text", *counts)

    task = DocumentRetrieval(collection, language, seed)
    results = {
        name: task.measure(ranking)["ndcg10"]
        for name, ranking in task.rankings(model, baselines, bm25=True)
    }
    scores = {name: mean_percentage(result) for name, result in results.items()}
    leads = {
        name: mean_percentage(results[MODEL] - result)
        for name, result in results.items()
        if name != MODEL
    }
    conclusion = conclude(scores[MODEL], _chance(len(documents)), leads[BM25])
    return SearchVerdict(conclusion, *counts, scores, leads)


def _sample(
    documents: Sequence[Sequence[str]], most: int, generator: np.random.Generator
) -> list[list[str]]:
    sample: list[list[str]] = []
    characters = 0
    for row in generator.permutation(len(documents))[:most].tolist():
        sample.append(list(documents[row]))
        characters += sum(map(len, sample[-1]))
        if characters > _MOST_CHARACTERS:
            break
    return sample


def _take_out_queries(
    documents: list[list[str]], unseen: int, language: str, generator: np.random.Generator
) -> Collection:
    """Make a query of one sentence from each of the first `unseen` documents that has one."""
    # A sentence that recurs, as a template's does, points to no one document.
    copies = Counter(sentence for document in documents for sentence in document)
    texts, queries = [" ".join(document) for document in documents], []
    holding = Counter(term for text in texts for term in set(terms(text, language)))
    rarity = {term: math.log(len(texts) / count) for term, count in holding.items()}
    for row, document in enumerate(documents[:unseen]):
        usable = [each for each in _echoed(document, rarity, language) if copies[each] == 1]
        if usable:
            taken = usable[generator.integers(len(usable))]
            texts[row] = " ".join(sentence for sentence in document if sentence != taken)
            queries.append(Query(taken, {row: 1.0}))
    return Collection(texts, queries)


def _echoed(document: list[str], rarity: Mapping[str, float], language: str) -> Iterator[str]:
    """The sentences that say what the rest of the document says, as a real query does.

    Any other sentence tests guessing at the topic, at which vectors beat BM25 even on collections
    where they lose to it on real queries.
    """
    sentence_terms = [set(terms(sentence, language)) for sentence in document]
    uses = Counter(term for each in sentence_terms for term in each)
    for sentence, each in zip(document, sentence_terms, strict=True):
        echo = math.fsum(rarity[term] for term in each if uses[term] > 1)
        whole = math.fsum(rarity[term] for term in each)
        if len(each) >= _FEWEST_QUERY_TERMS and echo > _LEAST_ECHO * whole:
            yield sentence


def _chance(candidates: int) -> float:
    return 100 * float(DISCOUNTS[:candidates].sum()) / max(candidates, 1)

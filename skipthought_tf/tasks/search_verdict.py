"""Whether a model finds documents, judged without labels: by sentences taken out of them."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from skipthought_tf.tasks.baselines import CHANCE, MODEL
from skipthought_tf.tasks.bm25 import BM25, DEFAULT_LANGUAGE, terms
from skipthought_tf.tasks.datasets.collection import Collection, Query
from skipthought_tf.tasks.protocols.document_retrieval import DISCOUNTS, DocumentRetrieval
from skipthought_tf.tasks.representations import Encoder
from skipthought_tf.tasks.verdict import Conclusion, Percentage, conclude, mean_percentage

_FEWEST_SOUGHT = 30
_MOST_SOUGHT = 1000
_MOST_CANDIDATES = 10_000
_MOST_CHARACTERS = 20_000_000
_FEWEST_QUERY_TERMS = 3
# A shorter document would have too little left once two sentences are gone.
_SENTENCES_FOR_TWO_QUERIES = 4
_CAVEAT = (
    "These queries share their documents' wording, which favours word matching: for your own "
    "queries or duplicates, run `skipthought evaluate --retrieval`."
)


@dataclass(frozen=True)
class SearchVerdict:
    """How well held-out documents are found from their own sentences, beside BM25.

    Attributes:
        conclusion: How the model compares with BM25, unless it is no better than chance or
            there is too little text to tell.
        sought: How many held-out documents gave up a sentence or two.
        queries: How many sentences they gave up.
        candidates: How many documents were searched.
        scores: The nDCG@10 of the model and of each baseline, averaged over documents.
        leads: The model's score minus each baseline's, paired by document.
    """

    conclusion: Conclusion
    sought: int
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
            f"Finding {self.sought:,} held-out documents among {self.candidates:,}, from a title "
            "or sentence taken out of each",
            f"(nDCG@10, {self.queries:,} queries, 95% intervals):",
        ]
        for name, score in self.scores.items():
            low, high = max(score.low, 0), min(score.high, 100)
            lines.append(f"  {name:<{width}}  {score.value:5.1f}  [{low:.1f}, {high:.1f}]")
        lines.append(f"  {CHANCE:<{width}}  {self.chance:5.1f}")
        return "\n".join([*lines, summary])

    def _findings(self) -> list[str]:
        if self.conclusion == "too little text":
            return [
                f"there is too little held-out text to tell: {self.sought} documents have a "
                f"sentence to search with and another to find, where {_FEWEST_SOUGHT} are needed. "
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
        held_out: The documents to find, each as its sentences, with any title first.
        others: Documents to hide them among, such as the training split's. A sample is read.
        model: The encoder to judge.
        baselines: Other encoders, by name.
        language: The ISO 639-1 code for BM25's stems. The default is English.
        seed: Fixes the samples.
    """
    language, generator = language or DEFAULT_LANGUAGE, np.random.default_rng(seed)
    unseen = _sample(held_out, _MOST_SOUGHT, generator)
    documents = unseen + _sample(others, _MOST_CANDIDATES - len(unseen), generator)
    collection = _take_out_queries(documents, len(unseen), language, generator)
    targets = [row for query in collection.queries for row in query.gains]
    sought, owners = np.unique(targets, return_inverse=True)
    counts = (len(sought), len(targets), len(documents))
    if len(sought) < _FEWEST_SOUGHT:
        return SearchVerdict("too little text", *counts)

    task = DocumentRetrieval(collection, language, seed)
    # A document's two queries are not independent, so intervals are taken over documents.
    results = {
        name: np.bincount(owners, task.measure(ranking)["ndcg10"]) / np.bincount(owners)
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
    """Make queries of the opening, and of one other sentence, of the first `unseen` documents."""
    # A sentence that recurs, as a template's does, points to no one document.
    copies = Counter(sentence for document in documents for sentence in document)
    texts, queries = [" ".join(document) for document in documents], []
    for row, document in enumerate(documents[:unseen]):
        usable = [
            sentence
            for sentence in document
            if copies[sentence] == 1 and len(terms(sentence, language)) >= _FEWEST_QUERY_TERMS
        ]
        if len(usable) < 2:
            continue
        taken = usable[:1]
        if len(usable) >= _SENTENCES_FOR_TWO_QUERIES:
            taken.append(usable[generator.integers(1, len(usable))])
        texts[row] = " ".join(sentence for sentence in document if sentence not in taken)
        queries += [Query(sentence, {row: 1.0}) for sentence in taken]
    return Collection(texts, queries)


def _chance(candidates: int) -> float:
    return 100 * float(DISCOUNTS[:candidates].sum()) / max(candidates, 1)

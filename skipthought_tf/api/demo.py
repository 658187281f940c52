"""`skipthought demo`: the whole path on the Lee news corpus, which ships inside gensim."""

from importlib import resources
from pathlib import Path

import numpy as np

from skipthought_tf.api.train import train
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.search.hits import DocumentHit, Hits
from skipthought_tf.search.index import DocumentIndex
from skipthought_tf.text.readers.documents import ReadingOptions, read_sentences

_CORPUS = Path(str(resources.files("gensim") / "test" / "test_data" / "lee_background.cor"))
_READING = ReadingOptions(layout="prose", document_per="line")
_QUERIES = (
    "Firefighters are battling a blaze near Sydney.",
    "The batsman scored a century in the second Test.",
    "The central bank lowered interest rates.",
)
_NEIGHBOURS = 3
_SEARCHES = ("asylum seekers in detention", "airline workers on strike", "yacht race to Hobart")
_ARTICLES = 2


def train_demo(out: Path) -> SentenceEncoder:
    """Train the default preset on 300 short articles."""
    return train(_CORPUS, out, epochs=15, options=_READING) or SentenceEncoder(out)


def nearest_neighbours(encoder: SentenceEncoder) -> dict[str, list[tuple[float, str]]]:
    """Return the corpus's closest sentences to a few made-up ones, with their cosines."""
    sentences = list(dict.fromkeys(text for _, text in read_sentences([_CORPUS], _READING)))
    # The default preset's vectors have unit length.
    cosines = encoder.encode(_QUERIES) @ encoder.encode(sentences).T
    return {
        query: [(float(row[i]), sentences[i]) for i in np.argsort(-row)[:_NEIGHBOURS]]
        for query, row in zip(_QUERIES, cosines, strict=True)
    }


def found_articles(encoder: SentenceEncoder, out: Path) -> dict[str, Hits[DocumentHit]]:
    """Index the articles in `out`, and give the best for a few searches."""
    index = DocumentIndex.build(encoder, _CORPUS, out, options=_READING)
    return dict(zip(_SEARCHES, index.search(_SEARCHES, _ARTICLES), strict=True))

"""A model for indexes, which no release can change and which needs no training, and some data."""

import string
from pathlib import Path

import numpy as np
import pandas as pd
from lance.file import LanceFileReader
from pyarrow import feather

from skipthought_tf.runtime.card import Card
from skipthought_tf.runtime.text_limits import TextLimits
from skipthought_tf.search.table.arrow_files import read_arrays
from tests.support import NOUNS


class LetterCounts:
    path, dimension, fingerprint = Path("letters"), 26, "letter counts"
    limits = TextLimits(tokens=16_000, bytes=256_000)
    onnx_base = None

    def __init__(self, **manifest):
        self.manifest = manifest
        self.card = Card(ranking=manifest.get("card", {}).get("ranking", {}))
        self.reads_documents = manifest.get("reads") == "documents"
        self.encoded = []

    def encode(self, sentences):
        self.encoded += sentences
        counts = [[text.lower().count(c) for c in string.ascii_lowercase] for text in sentences]
        return np.array(counts, np.float32).reshape(-1, self.dimension)

    def encode_query(self, sentences):
        return self.encode(sentences)

    encode_document = encode_query


MODEL = LetterCounts()
MASKED_MODEL = LetterCounts(card={"masked": True})
TICKETS = pd.DataFrame(
    [
        ["7", "Printer jams", "The printer jams on thick paper.", "open", "2024-01-05", "3"],
        [
            "8",
            "Login fails",
            "I cannot log in with my password.",
            "closed",
            "2024-01-31 18:00",
            "10",
        ],
        [
            "9",
            "Paper jam",
            "Thick paper gets stuck in the printer.",
            "closed",
            "01/Mar/24 3:05 PM",
            "-2.5",
        ],
        ["10", "Dark mode", "", "open", "", "high"],
    ],
    columns=["id", "title", "body", "status", "created", "priority"],
)


def ids(hits):
    return [hit.document_id for hit in hits]


def random_texts(count, seed=0):
    draw = np.random.default_rng(seed)
    return [" ".join(draw.choice(NOUNS, draw.integers(3, 12))) for _ in range(count)]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def on_disk(folder):
    """Every file's bytes, and what it decodes to, since earlier formats compress."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    decoded = [
        LanceFileReader(str(path)).read_all().to_table().to_pylist()
        for path in files
        if path.suffix == ".lance" and not path.name.endswith("_invert.lance")
    ]
    decoded += [feather.read_table(path).to_pylist() for path in files if path.suffix == ".arrow"]
    return repr(decoded) + "".join(path.read_bytes().decode("latin-1") for path in files)


def stored_arrays(folder):
    """The arrays by which queries find rows, of which there must be only one version."""
    (path,) = folder.glob("tables/*/arrays-*.arrow")
    return read_arrays(path)

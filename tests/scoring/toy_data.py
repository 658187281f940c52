"""Tiny benchmarks whose answers a bag of words can find, and encoders to try on them."""

import json
import zlib

import numpy as np

from skipthought_tf.scoring.datasets.benchmarks import BENCHMARKS

ROWS = 40
WORDS = [f"w{number}" for number in range(30)]
TREC_LABELS = ["HUM", "LOC", "NUM"]


class BagOfWords:
    def __init__(self, dimension=48):
        self.dimension = dimension
        self.seen = []

    def encode(self, sentences):
        self.seen += sentences
        vectors = np.zeros((len(sentences), self.dimension))
        for vector, sentence in zip(vectors, sentences, strict=True):
            for word in sentence.split():
                vector += np.random.default_rng(zlib.crc32(word.encode())).normal(size=len(vector))
        return vectors


class Constant:
    def encode(self, sentences):
        return np.full((len(sentences), 7), 0.1)


def sentence(generator, length=4):
    return " ".join(generator.choice(WORDS, length, replace=False))


def repeats_of(text):
    """The text as it is, and as people and programs retype it."""
    wide = "".join(chr(ord(each) + 0xFEE0) if each != " " else each for each in text)
    spaced = text.replace(" ", "\u00a0 \u200b")
    return [text, text.upper(), f"“{text}”!", spaced, wide, f"<p>{text}&nbsp;</p>"]


def pair(generator, shared):
    """Two sentences of four words, of which `shared` are in both."""
    words = generator.choice(WORDS, 8, replace=False)
    return " ".join(words[:4]) + "\t" + " ".join(words[4 - shared : 8 - shared])


def line(task, file, row, generator):
    match task:
        case "sick":
            return f"{row}\t{pair(generator, row % 5)}\t{1 + row % 5}.0\tNEUTRAL"
        case "stsb":
            return f"genre\tfile\t2012\t{row}\t{row % 5}.000\t{pair(generator, row % 5)}"
        case "mrpc":
            return f"{row % 2}\t1\t2\t{pair(generator, 4 * (row % 2))}"
        case "trec":
            label = TREC_LABELS[row % 3]
            return f"{label}:other {label} {label} {sentence(generator)}"
        case "sst2":
            return f"is{row % 2} is{row % 2} {sentence(generator)} \t{row % 2}"
    return f"{file.format.label} {file.format.label} {sentence(generator)}"


def write_benchmarks(folder):
    generator = np.random.default_rng(0)
    for task, files in BENCHMARKS.items():
        for file in files:
            lines = [line(task, file, row, generator) for row in range(ROWS)]
            if file.format.header:
                lines.insert(0, f"{file.format.header}\tand\tso\ton")
            path = folder / file.path
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("\n".join(lines) + "\n")
    return folder


def write_flickr8k(folder):
    """Images whose features are a linear function of their captions' words."""
    generator = np.random.default_rng(0)
    folder.mkdir()
    subjects = {f"{number}.jpg": sentence(generator, 3) for number in range(240)}
    names = list(subjects)
    captions = [f"{name}#{n}\t{subjects[name]} take{n}\n" for name in names for n in range(5)]
    (folder / "Flickr8k.token.txt").write_text("".join(captions))
    for part, listed in {"train": names[40:], "dev": names[20:40], "test": names[:20]}.items():
        (folder / f"Flickr_8k.{part}Images.txt").write_text("\n".join(listed))
    features = [[word in subject.split() for word in WORDS] for subject in subjects.values()]
    np.savez(folder / "features.npz", names=names[::-1], features=np.float16(features[::-1]))
    return folder


def chained_documents(count, length):
    """Each sentence shares one word with the next, and none with any other."""
    return [[f"d{d}n{n} d{d}n{n + 1}" for n in range(length)] for d in range(count)]


def write_collection(folder, documents, queries, judgments, split="test"):
    """BEIR's layout. A document is its text, or its title and text."""
    (folder / "qrels").mkdir(parents=True, exist_ok=True)
    for name, texts in [("corpus", documents), ("queries", queries)]:
        pairs = {key: ("", text) if isinstance(text, str) else text for key, text in texts.items()}
        records = [{"_id": key, "title": a, "text": b} for key, (a, b) in pairs.items()]
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))
    lines = ["\t".join(map(str, row)) for row in [("query-id", "corpus-id", "score"), *judgments]]
    (folder / "qrels" / f"{split}.tsv").write_text("\n".join(lines))
    return folder

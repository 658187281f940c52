"""Tiny data and short commands for tests."""

import random
import sys

import numpy as np
import pytest

from skipthought_tf.cli.main import main

COMMAND = [sys.executable, "-m", "skipthought_tf"]
NOUNS = (  # noqa: SIM905
    "cat dog fox owl hen cow pig bee ant elk bear wolf deer frog crow goat hare lion mole seal "
    "swan toad wasp duck crab moth mule newt pike wren"
).split()
VERBS = ["saw", "met", "chased", "heard", "fed", "followed"]
TINY = {
    "embedding_dimension": 8,
    "encoder_units": 6,
    "decoder_units": 7,
    "batch_size": 16,
    "run_length": 8,
    "max_length": 10,
    "validation_examples": 32,
}


def write_stories(folder, documents=20, sentences=40, nouns=NOUNS, seed=0, shuffled=False):
    folder.mkdir(parents=True)
    draw = random.Random(seed)
    for number in range(documents):
        chain = draw.choices(nouns, k=sentences + 1)
        lines = [
            f"The {chain[i]} {draw.choice(VERBS)} {'the old' if i % 3 else 'a'} {chain[i + 1]}."
            for i in range(sentences)
        ]
        if shuffled:
            draw.shuffle(lines)
        paragraphs = [" ".join(lines[i : i + 2]) for i in range(0, sentences, 2)]
        (folder / f"story-{number:02d}.txt").write_text("\n\n".join(paragraphs) + "\n")
    return folder


def write_vectors(path, words=(*NOUNS, *VERBS, "the", "old", "griffin", "unicorn"), dimension=8):
    rows = np.random.default_rng(0).normal(size=(len(words), dimension))
    lines = (
        " ".join([word, *map(str, row.round(4))]) for word, row in zip(words, rows, strict=True)
    )
    path.write_text("\n".join(lines) + "\n")
    return path


def first_is_quick(*cases):
    """For `parametrize`: `make test` runs the first case, and `make test-all` the others too."""
    rows = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [cases[0], *(pytest.param(*row, marks=pytest.mark.slow) for row in rows[1:])]


def run(*arguments):
    """Run a command in this process, and return its exit status."""
    return main([*map(str, arguments), "--quiet"])


def tiny_arguments(source, out, *arguments, **settings):
    tiny = dict(TINY)
    if any(str(argument).endswith("-skip") for argument in arguments):
        del tiny["run_length"]  # The papers' presets would warn that it has no effect.
    flags = [f"--set={key}={value}" for key, value in {**tiny, **settings}.items()]
    return ["train", str(source), "--out", str(out), *map(str, arguments), *flags]


def train_tiny(source, out, *arguments, **settings):
    assert run(*tiny_arguments(source, out, *arguments, **settings)) == 0
    return out

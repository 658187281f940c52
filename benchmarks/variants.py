"""Train the paper's open variants for equal minutes, score them on validation data, print a table.

python benchmarks/variants.py CORPUS --earlier TEXT --vectors FILE --data DIR --held-out TEXT
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import skipthought_tf
from skipthought_tf.api.train import train

# Without the bags of words, which would hide the differences between encoders.
_ALONE: dict[str, Any] = {"word_vector_share": 0, "hashed_share": 0, "validation_examples": 384}
_DECODER = {"softmax": "sampled", "validation_examples": 128}
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "Quick-Thoughts bi-GRU": ("default", _ALONE),
    "with two layers": ("default", {**_ALONE, "encoder_layers": 2}),
    "with a context of three": ("default", {**_ALONE, "context": 3}),
    "on paragraphs": ("default", {**_ALONE, "unit": "paragraph", "max_length": 80}),
    "convolutional instead": ("default", {**_ALONE, "encoder": "conv"}),
    "bi-T-skip": ("bi-T-skip", _DECODER),
    "with two decoder layers": ("bi-T-skip", {**_DECODER, "decoder_layers": 2}),
}


def print_row(label: str, model: Path, arguments: argparse.Namespace) -> None:
    encoder = skipthought_tf.load(model)
    scores = skipthought_tf.evaluate(
        encoder,
        arguments.data,
        tasks=["stsb", "sick"],
        held_out=arguments.held_out,
        split="validation",
        tf_idf=False,
    ).scores
    print(
        f"| {label} | {encoder.manifest['card']['training']['steps']} "
        f"| {scores['next_sentence']['r1']:.1f} | {scores['stsb']['spearman']:.3f} "
        f"| {scores['sick']['pearson']:.3f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--earlier", type=Path, required=True, help="other text, to continue from")
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--held-out", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=3)
    arguments = parser.parse_args()
    corpus, minutes, vectors = arguments.corpus, arguments.minutes, arguments.vectors

    print("| Variant | Steps | Next sentence | STS-B | SICK r |\n|---|---|---|---|---|")
    for label, (preset, settings) in VARIANTS.items():
        with tempfile.TemporaryDirectory() as out:
            train(corpus, out, preset=preset, minutes=minutes, vectors=vectors, **settings)
            print_row(label, Path(out), arguments)
    with tempfile.TemporaryDirectory() as earlier, tempfile.TemporaryDirectory() as out:
        train(arguments.earlier, earlier, minutes=minutes, vectors=vectors, **_ALONE)
        print_row("Quick-Thoughts on the earlier text", Path(earlier), arguments)
        train(corpus, out, minutes=minutes, start_from=earlier)
        print_row("continued on the corpus", Path(out), arguments)


if __name__ == "__main__":
    main()

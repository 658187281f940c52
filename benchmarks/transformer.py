"""Score all-MiniLM-L6-v2 as the default preset is scored. It needs the `benchmark` extra.

python benchmarks/transformer.py --data DIR --held-out TEXT
"""

import argparse

from minilm import MiniLM

import skipthought_tf

MAX_TOKENS = 256


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--held-out", required=True)
    arguments = parser.parse_args()
    report = skipthought_tf.evaluate(
        MiniLM(MAX_TOKENS),
        arguments.data,
        tasks=["stsb", "sick", "trec", "mr"],
        held_out=arguments.held_out,
        tf_idf=False,
        variants=False,
    )
    print(report.to_text())


if __name__ == "__main__":
    main()

"""The search preset on a collection that is dressed in markup, and on one that has grown.

python benchmarks/retrieval_stress.py DATA/bugs-titanium --out SCRATCH

Each query must be a document of the collection, as a duplicate report is.
"""

import argparse
import html
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import skipthought_tf

PAGE = """<!DOCTYPE html><html><head><style>body {{ font-family: Arial; }}</style></head>
<body><div class="ticket-body" style="margin: 0; color: #333333">{}</div></body></html>"""
TEMPLATE = """<!-- Thank you for filing an issue! Please fill in every section below. -->
### Checklist
- [x] I have searched the existing issues
- [ ] I am using the latest release

### Describe the bug
{}

### Expected behaviour
_No response_

### Additional context
_No response_"""
FOOTER = """{}

On Tue, 4 Mar 2014 at 10:12, Support Desk <support@example.com> wrote:
> Thank you for contacting us. Your request has been received and is being reviewed.
>
> This message is confidential and meant only for its addressee. If you have received it in
> error, please tell the sender and delete it. Please consider the environment before printing."""


def as_page(text: str) -> str:
    return PAGE.format("".join(f"<p>{html.escape(line)}</p>" for line in text.split("\n")))


def dressed(texts: pd.Series) -> pd.Series:
    """Wrap some texts in markup. The three draws are independent, so some get several kinds."""
    random = np.random.default_rng(0)
    for dress, share in ((TEMPLATE.format, 1 / 5), (FOOTER.format, 1 / 5), (as_page, 1 / 3)):
        texts = texts.mask(random.random(len(texts)) < share, texts.map(dress))
    return texts


def score(documents: pd.DataFrame, model: Path, folder: Path, split: Any) -> str:
    encoder = skipthought_tf.train(documents, model, preset="search", text_column=["title", "text"])
    assert encoder
    report = skipthought_tf.evaluate(encoder, retrieval=folder, split=split)
    ndcg = {name: each["retrieval"]["ndcg10"].value for name, each in report.estimates.items()}
    return ", ".join(f"{name} {value:.1f}" for name, value in ndcg.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--out", type=Path, required=True, metavar="SCRATCH")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    arguments = parser.parse_args()
    folder, out, split = arguments.folder, arguments.out, arguments.split
    documents, queries = (
        pd.read_json(folder / f"{name}.jsonl", lines=True, dtype=False)
        for name in ("corpus", "queries")
    )

    noisy, copy = documents.assign(text=dressed(documents["text"])), out / "dressed"
    shutil.copytree(folder / "qrels", copy / "qrels", dirs_exist_ok=True)
    whole = (noisy["title"] + "\n\n" + noisy["text"]).set_axis(noisy["_id"])
    tables = {"corpus": noisy, "queries": queries.assign(text=queries["_id"].map(whole))}
    for name, table in tables.items():
        table.to_json(copy / f"{name}.jsonl", orient="records", lines=True)
    print("Dressed in markup:", score(noisy, out / "dressed-model", copy, split), flush=True)

    earlier = documents[: 4 * len(documents) // 5]
    print("Trained on the first 4/5:", score(earlier, out / "earlier-model", folder, split))


if __name__ == "__main__":
    main()

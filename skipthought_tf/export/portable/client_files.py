"""What a client needs to turn text into ids without TensorFlow, and to check that it did."""

import re
from pathlib import Path
from typing import Any

import tensorflow as tf

from skipthought_tf import storage
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.runtime.export import VOCABULARY_FILE
from skipthought_tf.text import edits
from skipthought_tf.text.characters import LAST_CODE_POINT, TABLE_NAMES, character_table
from skipthought_tf.text.vocabulary import END, HASH_BUCKETS, PADDING

# Between them, they meet every rule of the tokenizer.
_GOLDEN_TEXTS = (
    "",
    "It was late, and she didn’t answer.",
    "“We cannot stay—they’re gonna _know_…”",
    "ERR_X-4012 in v1.2.3 cost $1,000.50 at 10:30",
    "Cafe\u0301 and CAFÉ, ﬁrst in 東京",
    "<p>C++ reads HTTPServer_v2 at the caf&eacute; in İzmir 👍</p>\n- [x] Done\n-- \nAnn",
    "no\u00a0break\tsoft\u00adhyphen \x1b[31mred\x1b[0m",
)
_GOLDEN_DECIMALS = 7


def write_client_files(bundle: Bundle, folder: Path) -> None:
    """Write the vocabulary, `tokenizer.json` and `golden.json`."""
    bundle.model.vocabulary.save(folder / VOCABULARY_FILE)
    description = bundle.model.vocabulary.rules.describe()
    description |= {"ids": _describe_ids(bundle), "tables": _tables()}
    storage.write_json(folder / "tokenizer.json", description)
    storage.write_json(folder / "golden.json", _golden_cases(bundle))


def client_source(name: str) -> str:
    """Return the source of a client as one file, with the analyser's own code pasted in."""
    client = Path(__file__).with_name(name).read_text(encoding="utf-8")
    shared = Path(edits.__file__).read_text(encoding="utf-8").split('"""\n', 1)[1]
    return re.sub(f"from {edits.__name__} import .*\n", lambda _: f"{shared}\n", client)


def _tables() -> dict[str, Any]:
    """Return what the graph does to each character, since a client's Unicode data may differ."""
    letters = [chr(code) for code in range(1, LAST_CODE_POINT + 1) if not 0xD800 <= code < 0xE000]
    lowered = zip(letters, tf.strings.lower(letters, "utf-8").numpy(), strict=True)
    lowercase = {old: new.decode() for old, new in lowered if old != new.decode()}
    return {"lowercase": lowercase, **{name: character_table(name) for name in TABLE_NAMES}}


def _describe_ids(bundle: Bundle) -> dict[str, Any]:
    return {
        "known_token": f"its line number in {VOCABULARY_FILE}, from 0; lines end at U+000A only",
        "root": "the group of ending_pattern, if that is not null and matches, or else the token",
        "other_token": "its root's entry in root_ids, or vocabulary_size + hash % hash_buckets",
        "hash": "FarmHash Fingerprint64 of the root's UTF-8 bytes, as an unsigned integer",
        "vocabulary_size": len(bundle.model.vocabulary),
        "hash_buckets": HASH_BUCKETS,
        "ending_pattern": bundle.model.vocabulary.ending_pattern,
        "root_ids": bundle.model.vocabulary.root_ids,
        "append": [END] if bundle.model.tokenizer.append_end else [],
        "padding": PADDING,
        "shape": "[batch, time], padded on the right, with at least one column",
    }


def _golden_cases(bundle: Bundle) -> list[dict[str, Any]]:
    texts = [*_GOLDEN_TEXTS, " ".join(bundle.model.vocabulary.words[END + 1 :][:20])]
    tokens, ids = bundle.model.tokenizer.read(tf.constant(texts))
    vectors = bundle.encode_exactly(texts).astype(float).round(_GOLDEN_DECIMALS)
    return [
        {
            "text": text,
            "tokens": [token.decode() for token in its_tokens],
            "ids": its_ids[its_ids != PADDING].tolist() or [PADDING],
            "vector": vector.tolist(),
        }
        for text, its_tokens, its_ids, vector in zip(
            texts, tokens.to_list(), ids.numpy(), vectors, strict=True
        )
    ]

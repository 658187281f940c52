"""A tiny sentence-transformers folder with random weights, and BERT's equations in NumPy."""

import json
import string

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax
from tokenizers import BertWordPieceTokenizer

from tests.support import NOUNS, VERBS

CHARACTERS = [*string.ascii_letters, *string.digits, *"éüßøσςаяйᄒ\u1161\u11ab東のかा", "\u3099"]
PIECES = list(
    dict.fromkeys(
        [
            *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, "—", "😀"),
            *CHARACTERS,
            *(f"##{each}" for each in CHARACTERS),
            *(*NOUNS, *VERBS, "the", "old", "un", "##aff", "##able", "##ab", "query", "passage"),
        ]
    )
)
WIDTH, HEADS, INNER, DEPTH, LIMIT = 32, 4, 48, 2, 24
_BLOCK = {
    **{f"attention.self.{name}": (WIDTH, WIDTH) for name in ("query", "key", "value")},
    "attention.output.dense": (WIDTH, WIDTH),
    "intermediate.dense": (INNER, WIDTH),
    "output.dense": (WIDTH, INNER),
}


def write_tiny_bert(folder, pooling="mean_tokens", normalize=True, prompts=None, seed=0, **rules):
    (folder / "1_Pooling").mkdir(parents=True)
    modules = [("Transformer", ""), ("Pooling", "1_Pooling"), ("Normalize", "2_Normalize")]
    files = {
        "modules.json": [
            {"type": f"sentence_transformers.models.{kind}", "path": path}
            for kind, path in modules[: 2 + normalize]
        ],
        "config.json": {
            **{"model_type": "bert", "vocab_size": len(PIECES), "hidden_size": WIDTH},
            **{"num_hidden_layers": DEPTH, "num_attention_heads": HEADS},
            **{"intermediate_size": INNER, "max_position_embeddings": LIMIT + 8},
        },
        "sentence_bert_config.json": {"max_seq_length": LIMIT},
        "config_sentence_transformers.json": {"prompts": prompts or {}},
        "tokenizer_config.json": {"tokenizer_class": "BertTokenizer", **rules},
        "1_Pooling/config.json": {f"pooling_mode_{pooling}": True},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    library_tokenizer().save(str(folder / "tokenizer.json"))
    save_file(_random_weights(np.random.default_rng(seed)), folder / "model.safetensors")
    return folder


def library_tokenizer(limit=LIMIT, **rules):
    tokenizer = BertWordPieceTokenizer({piece: n for n, piece in enumerate(PIECES)}, **rules)
    tokenizer.enable_truncation(limit)
    return tokenizer


def expected_vectors(folder, texts, pooling=lambda states: states.mean(axis=0), normalize=True):
    """One text at a time, in float64, under the checkpoint's own names."""
    stored = {k: v.astype(float) for k, v in load_file(folder / "model.safetensors").items()}

    def dense(name, x):
        return x @ stored[f"{name}.weight"].T + stored[f"{name}.bias"]

    def norm(name, x):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-12)
        return x * stored[f"{name}.LayerNorm.weight"] + stored[f"{name}.LayerNorm.bias"]

    vectors = []
    for ids in (each.ids for each in library_tokenizer().encode_batch(texts)):
        rows = {"word": ids, "position": np.arange(len(ids)), "token_type": [0]}
        x = norm(
            "embeddings",
            sum(stored[f"embeddings.{k}_embeddings.weight"][v] for k, v in rows.items()),
        )
        for at in (f"encoder.layer.{number}" for number in range(DEPTH)):
            q, k, v = (
                np.split(dense(f"{at}.attention.self.{name}", x), HEADS, axis=1)
                for name in ("query", "key", "value")
            )
            scale = np.sqrt(WIDTH / HEADS)
            heads = np.hstack([softmax(q[h] @ k[h].T / scale, 1) @ v[h] for h in range(HEADS)])
            x = norm(f"{at}.attention.output", x + dense(f"{at}.attention.output.dense", heads))
            inner = dense(f"{at}.intermediate.dense", x)
            inner *= (1 + erf(inner / np.sqrt(2))) / 2
            x = norm(f"{at}.output", x + dense(f"{at}.output.dense", inner))
        vectors.append(pooling(x))
    vectors = np.array(vectors)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True) if normalize else vectors


def _random_weights(random):
    tables = {"word": (len(PIECES), 1), "position": (LIMIT + 8, 0.1), "token_type": (2, 0.1)}
    weights = {
        f"embeddings.{name}_embeddings.weight": random.normal(0, scale, (rows, WIDTH))
        for name, (rows, scale) in tables.items()
    }
    norms = ["embeddings"]
    for at in (f"encoder.layer.{number}" for number in range(DEPTH)):
        norms += [f"{at}.attention.output", f"{at}.output"]
        for name, shape in _BLOCK.items():
            weights[f"{at}.{name}.weight"] = random.normal(0, 0.1, shape)
            weights[f"{at}.{name}.bias"] = random.normal(0, 0.05, shape[0])
    for name in norms:
        weights[f"{name}.LayerNorm.weight"] = random.normal(1, 0.1, WIDTH)
        weights[f"{name}.LayerNorm.bias"] = random.normal(0, 0.05, WIDTH)
    return {name: values.astype(np.float32) for name, values in weights.items()}

"""Reading a sentence-transformers model into Keras, or saying why it cannot be read."""

import hashlib
import itertools
import json
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from skipthought_tf import hub, storage
from skipthought_tf.errors import SkipThoughtError, first_line, import_extra
from skipthought_tf.layers.weights import named_weights
from skipthought_tf.models.transformer.encoder import POOLINGS, TransformerEncoder
from skipthought_tf.text.wordpiece import CONTINUATION, LONGEST_WORD, WordPieces

_EXAMPLE = "sentence-transformers/all-MiniLM-L6-v2"
_SETTINGS_FILES, _WEIGHTS_FILE = ["*.json", "vocab.txt"], "model.safetensors"
_MODULES = ["Transformer", "Pooling", "Normalize"]  # The last is optional.
_OLDER_POOLING_NAMES = {"cls_token": "cls", "mean_tokens": "mean", "max_tokens": "max"}
_SPECIAL = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}
_E5 = re.compile(r"(?<![a-z0-9])e5[-_](small|base|large)(?!.*instruct)", re.IGNORECASE)
# A block's layers, and their names in a checkpoint.
_DENSE = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "widen": "intermediate.dense",
    "narrow": "output.dense",
}
_NORMS = {"attention_norm": "attention.output.LayerNorm", "output_norm": "output.LayerNorm"}


@dataclass(frozen=True)
class Pretrained:
    """A sentence-transformers model of BERT's architecture, with a WordPiece tokenizer.

    Attributes:
        name: Its name on the Hugging Face Hub, or its folder's name.
        revision: The commit on the Hub. A folder has none.
    """

    folder: Path
    name: str
    revision: str | None = None

    @classmethod
    def find(cls, model: Path | str) -> Self:
        """Open a folder, or else fetch "USER/NAME" or "hf://USER/NAME" from the Hub.

        Its settings are checked first, so the weights of a model that is refused are not fetched.
        """
        if not str(model).strip():
            raise SkipThoughtError(f"The pretrained model's name is empty. Try {_EXAMPLE}.")
        if not hub.hub_name(model) and (folder := Path(model)).is_dir():
            found = cls(folder, folder.resolve().name)._checked()
            found._weights_path()
            return found
        name = hub.hub_name(model) or Path(model).as_posix()
        if name.count("/") != 1 or name.startswith((".", "/")):
            raise SkipThoughtError(
                f"{model} is neither a folder nor a name on the Hugging Face Hub, which has the "
                f"form USER/NAME, as in {_EXAMPLE}."
            )
        folder = hub.download(name, _SETTINGS_FILES)
        found = cls(folder, name.partition("@")[0], folder.name)._checked()
        hub.download(f"{found.name}@{found.revision}", [found._place(_WEIGHTS_FILE)])
        found._weights_path()
        return found

    @cached_property
    def vocabulary(self) -> WordPieces:
        """Its pieces, with its rules, length limit and prompts."""
        settings = self._json(self._place("tokenizer_config.json"), required=False)
        whole = self._json(self._place("tokenizer.json"), required=False)
        module = self._json(self._place("sentence_bert_config.json"), required=False)
        kind = settings.get("tokenizer_class") or "BertTokenizer"
        is_bert = kind.removesuffix("Fast") == "BertTokenizer"
        if not (is_bert or whole):
            raise self._refusal(f"its tokenizer is a {kind}, and not BERT's WordPiece")
        words = self._words(whole) if whole else self._listed_words()
        # BERT's own class takes these from its settings, whatever tokenizer.json says.
        rules = {} if is_bert else whole["normalizer"]
        lowercase = rules.get("lowercase", settings.get("do_lower_case", True))
        strip_accents = rules.get("strip_accents", settings.get("strip_accents"))
        chinese = rules.get("handle_chinese_chars", settings.get("tokenize_chinese_chars", True))
        named = {role: settings.get(f"{role}_token") or usual for role, usual in _SPECIAL.items()}
        tokens = {role: t["content"] if isinstance(t, dict) else t for role, t in named.items()}
        added = [each["content"] for each in whole.get("added_tokens", ())]
        if lost := [each for each in (*tokens.values(), *added) if each not in words]:
            raise self._refusal(f"its tokenizer adds {lost[0]!r} to BERT's WordPiece")
        if len(words) > self._bert["vocab_size"]:
            raise self._refusal("its tokenizer has more pieces than it has embeddings")
        if words[0] in (tokens["cls"], tokens["sep"]):
            raise self._refusal(f"its vocabulary gives {words[0]} the id 0, which is padding's")
        limit = module.get("max_seq_length") or settings.get("model_max_length") or np.inf
        return WordPieces(
            words=words,
            max_tokens=int(min(limit, self._bert["max_position_embeddings"])),
            lowercase=lowercase or module.get("do_lower_case", False),
            strip_accents=lowercase if strip_accents is None else strip_accents,
            isolate_chinese=chinese,
            unknown=tokens["unk"],
            start=tokens["cls"],
            end=tokens["sep"],
            special=list(dict.fromkeys([*tokens.values(), *added])),
            prompts=self._prompts,
        )

    def encoder(self) -> TransformerEncoder:
        """Return the Keras encoder, with the checkpoint's weights."""
        encoder, tensors = TransformerEncoder(**self._arguments, dtype="float32"), self._tensors()
        try:
            values = _our_weights(tensors, encoder.depth)
            for name, weight in named_weights(encoder).items():
                weight.assign(values[name])
        except (KeyError, ValueError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)
            raise self._refusal(f"{_WEIGHTS_FILE} does not fit config.json: {cause}") from error
        return encoder

    def checksum(self) -> str:
        """Return a short hash of its weights and of the settings that decide its vectors."""
        facts = [self._arguments, self.vocabulary.words, self.vocabulary.spelling()]
        with self._weights_path().open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(json.dumps(facts, sort_keys=True).encode())
        return digest.hexdigest()[:16]

    def copy_to(self, target: Path) -> None:
        """Copy the files that are read into a new folder, which appears only when it is whole."""
        if target.is_dir():
            return
        partial = target.with_name(f".partial-{target.name}")
        places = {"", *(module["path"] for module in self._modules)}
        for place, pattern in itertools.product(places, [*_SETTINGS_FILES, _WEIGHTS_FILE]):
            for path in (self.folder / place).glob(pattern):
                (partial / place).mkdir(parents=True, exist_ok=True)
                storage.flush(Path(shutil.copyfile(path, partial / place / path.name)))
        partial.rename(target)

    def _checked(self) -> Self:
        try:
            _ = self._arguments, self.vocabulary
        except (KeyError, TypeError, AttributeError) as error:
            raise self._refusal(f"its settings are incomplete: {error!r}") from error
        return self

    @cached_property
    def _modules(self) -> list[dict[str, Any]]:
        if not (self.folder / "modules.json").is_file():
            raise self._refusal(
                "it has no modules.json, so it is not a sentence-transformers model and does not "
                "say how its states make a sentence's vector"
            )
        modules = self._json("modules.json")
        kinds = [module["type"].rpartition(".")[2] for module in modules]
        if foreign := [m["type"] for m in modules if not m["type"].startswith("sentence_transf")]:
            raise self._refusal(f"it needs its own code, {foreign[0]}, which is never run")
        if kinds not in (_MODULES, _MODULES[:2]):
            raise self._refusal(f"its modules are {', '.join(kinds)}, not {', '.join(_MODULES)}")
        if outside := [m["path"] for m in modules if not re.fullmatch(r"(\w[\w.-]*)?", m["path"])]:
            raise self._refusal(f"its module {outside[0]!r} is not a folder inside it")
        return modules

    @cached_property
    def _bert(self) -> dict[str, Any]:
        config = self._json(self._place("config.json"))
        if "auto_map" in config:
            raise self._refusal("it needs code from its own repository, which is never run")
        if (kind := config.get("model_type")) != "bert":
            raise self._refusal(f"its architecture is {kind}")
        usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
        for key, value in usual.items():
            if config.get(key, value) != value:
                raise self._refusal(f"its {key} is {config[key]}, where BERT has {value}")
        return config

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        config = self._bert
        return {
            "vocabulary_size": config["vocab_size"],
            "dimension": config["hidden_size"],
            "depth": config["num_hidden_layers"],
            "heads": config["num_attention_heads"],
            "inner": config["intermediate_size"],
            "positions": config["max_position_embeddings"],
            "pooling": self._pooling(),
            "normalize": len(self._modules) == len(_MODULES),
            "epsilon": config.get("layer_norm_eps", 1e-12),
            "dropout": config.get("hidden_dropout_prob", 0.1),
        }

    def _pooling(self) -> str:
        config = self._json(self._place("config.json", module=1))
        switched = [k[len("pooling_mode_") :] for k, on in config.items() if on and "_mode_" in k]
        modes = config.get("pooling_mode") or [_OLDER_POOLING_NAMES.get(m, m) for m in switched]
        mode = modes if isinstance(modes, str) else " and ".join(modes) or "mean"
        if mode not in POOLINGS:
            raise self._refusal(f"it pools by {mode}, and not by one of {', '.join(POOLINGS)}")
        if self._prompts and not config.get("include_prompt", True):
            raise self._refusal("it leaves its prompts out of the pooling")
        return mode

    @cached_property
    def _prompts(self) -> dict[str, str]:
        config = self._json("config_sentence_transformers.json", required=False)
        stated = {name: text for name, text in (config.get("prompts") or {}).items() if text}
        if not stated and _E5.search(self.name):  # E5 states its prompts only in its model card.
            stated = {"query": "query: ", "passage": "passage: "}
        default = stated.get(config.get("default_prompt_name"), "")
        document = next((stated[n] for n in ("document", "passage", "corpus") if n in stated), None)
        prompts = {"default": default, "query": stated.get("query"), "document": document}
        return {role: text or default for role, text in prompts.items() if text or default}

    def _words(self, tokenizer: Mapping[str, Any]) -> list[str]:
        """Return the pieces in a tokenizer.json, which must describe BERT's own steps."""
        model, normalizer = tokenizer["model"], tokenizer["normalizer"] or {}
        steps = {
            "model": (model.get("type", "WordPiece"), "WordPiece"),
            "normalizer": (normalizer.get("type"), "BertNormalizer"),
            "pre_tokenizer": ((tokenizer["pre_tokenizer"] or {}).get("type"), "BertPreTokenizer"),
            "clean_text": (normalizer.get("clean_text"), True),
            "prefix": (model.get("continuing_subword_prefix"), CONTINUATION),
            "longest word": (model.get("max_input_chars_per_word"), LONGEST_WORD),
        }
        for step, (found, usual) in steps.items():
            if found != usual:
                raise self._refusal(f"its tokenizer's {step} is {found}, where BERT has {usual}")
        if plain := [each["content"] for each in tokenizer["added_tokens"] if not each["special"]]:
            raise self._refusal(f"its tokenizer adds {plain[0]!r} to BERT's WordPiece")
        words = {index: word for word, index in model["vocab"].items()}
        # A piece that vocab.txt listed twice leaves a gap. No text gives a piece with a space.
        return [words.get(index, f"[gap {index}]") for index in range(max(words) + 1)]

    def _listed_words(self) -> list[str]:
        if added := self._json(self._place("added_tokens.json"), required=False):
            raise self._refusal(f"its tokenizer adds {next(iter(added))!r} to BERT's WordPiece")
        if not (path := self.folder / self._place("vocab.txt")).is_file():
            raise self._refusal("it has neither tokenizer.json nor vocab.txt")
        return path.read_text(encoding="utf-8").removesuffix("\n").split("\n")

    def _weights_path(self) -> Path:
        if not (path := self.folder / self._place(_WEIGHTS_FILE)).is_file():
            raise self._refusal(
                f"it has no {_WEIGHTS_FILE}, and a pickle such as pytorch_model.bin is never "
                "read. Saving it again with sentence-transformers writes that file"
            )
        return path

    def _tensors(self) -> dict[str, np.ndarray]:
        library = import_extra("safetensors", "pretrained")
        try:
            tensors = import_extra("safetensors.numpy", "pretrained").load_file(
                self._weights_path()
            )
        except library.SafetensorError as error:
            raise self._refusal(f"{_WEIGHTS_FILE} is damaged: {first_line(error)}") from error
        return {name.removeprefix("bert."): value for name, value in tensors.items()}

    def _place(self, file: str, module: int = 0) -> str:
        return Path(self._modules[module]["path"], file).as_posix()

    def _json(self, file: str, required: bool = True) -> Any:
        if not (required or (self.folder / file).is_file()):
            return {}
        try:
            return json.loads((self.folder / file).read_bytes())
        except (OSError, ValueError) as error:
            raise self._refusal(f"its {file} cannot be read: {first_line(error)}") from error

    def _refusal(self, reason: str) -> SkipThoughtError:
        return SkipThoughtError(
            f"Cannot load {self.name}: {reason}. What loads is a sentence-transformers model with "
            f"BERT's architecture and WordPiece, such as {_EXAMPLE}."
        )


def _our_weights(tensors: Mapping[str, np.ndarray], depth: int) -> dict[str, np.ndarray]:
    """Return a checkpoint's weights in float32, under the names that `named_weights` gives."""

    def read(name: str) -> np.ndarray:
        return tensors[name].astype(np.float32, copy=False)

    # Every token is of the first segment, so that segment's embedding joins the positions'.
    segment = read("embeddings.token_type_embeddings.weight")[0]
    values = {
        "embeddings": read("embeddings.word_embeddings.weight"),
        "position_embeddings": read("embeddings.position_embeddings.weight") + segment,
    }
    norms = {"input_norm": "embeddings.LayerNorm"}
    for number in range(depth):
        ours, theirs = f"blocks.{number}", f"encoder.layer.{number}"
        norms |= {f"{ours}.{name}": f"{theirs}.{stored}" for name, stored in _NORMS.items()}
        for name, stored in _DENSE.items():
            values[f"{ours}.{name}.kernel"] = read(f"{theirs}.{stored}.weight").T
            values[f"{ours}.{name}.bias"] = read(f"{theirs}.{stored}.bias")
    for name, stored in norms.items():
        values[f"{name}.gamma"] = read(f"{stored}.weight")
        values[f"{name}.beta"] = read(f"{stored}.bias")
    return values

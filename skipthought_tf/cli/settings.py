"""The flags that choose settings and a budget."""

import argparse
import json
import tomllib
from pathlib import Path
from typing import Any

from skipthought_tf.config import check_names
from skipthought_tf.errors import SkipThoughtError


def add_settings_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --vectors, --config, --set, --seed and the three budgets."""
    parser.add_argument(
        "--vectors",
        type=Path,
        metavar="FILE",
        help="word2vec or GloVe vectors (default: train word2vec on the text)",
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML or JSON")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change one setting; overrides the preset and --config",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="short for --set seed=N")
    limit = parser.add_mutually_exclusive_group()
    limit.add_argument("--minutes", type=float, metavar="M", help="train for this long")
    limit.add_argument("--steps", type=int, metavar="N", help="train up to this step, in total")
    limit.add_argument("--epochs", type=int, metavar="N", help="train up to this epoch, in total")


def settings(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the config file's settings, overridden by those of the flags."""
    chosen = _read_config(arguments.config) if arguments.config else {}
    for assignment in arguments.set:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SkipThoughtError(f"--set takes KEY=VALUE. Received: {assignment!r}.")
        chosen[key.strip()] = value.strip()
    if arguments.seed is not None:
        chosen["seed"] = arguments.seed
    check_names(chosen)
    return chosen


def _read_config(path: Path) -> dict[str, Any]:
    from skipthought_tf.text.readers.files import read_text

    # Word processors curl quotes and harden spaces. No valid setting holds either.
    text = read_text(path).translate(str.maketrans("“”‘’\xa0", "\"\"'' "))
    is_json = text.lstrip().startswith(("{", "[")) and path.suffix.lower() != ".toml"
    try:
        values = json.loads(text) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        language = "JSON" if is_json else 'TOML (one key = "value" a line)'
        raise SkipThoughtError(f"{path} is not valid {language}: {error}") from error
    if not isinstance(values, dict):
        raise SkipThoughtError(f"{path} must map settings to values.")
    return values

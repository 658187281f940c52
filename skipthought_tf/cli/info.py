"""`skipthought info`."""

import argparse
import json
from pathlib import Path
from typing import Any

from skipthought_tf import storage
from skipthought_tf.text.printable import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="a model, one version of it, or an index"
    )
    parser.add_argument(
        "--json", action="store_true", help="print a model's whole manifest, or an index's summary"
    )


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.runtime.model_card import model_card
    from skipthought_tf.runtime.model_folder import open_export
    from skipthought_tf.search.settings import KINDS

    if storage.stored_kind(arguments.model) in KINDS:
        summary = _index_summary(arguments.model)
        print(json.dumps(summary, indent=2) if arguments.json else _index_text(summary))
        return
    export = open_export(arguments.model)
    if arguments.json:
        print(json.dumps(export.manifest, indent=2))
    else:
        megabytes = sum(export.manifest["files"].values()) / 1e6
        print(model_card(export))
        print(f"SavedModel: {export.path} ({megabytes:,.1f} MB)")


def _index_summary(path: Path) -> dict[str, Any]:
    from skipthought_tf.search.folder import IndexFolder
    from skipthought_tf.search.index import open_index

    index, settings = open_index(None, path), IndexFolder(path).settings()
    return {
        "index": str(path),
        f"{index.UNIT}s": len(index),
        "updated": index.updated.isoformat(timespec="seconds"),
        "model": settings.model_path and str((path / settings.model_path).resolve()),
        "language": settings.language,
        "masked": settings.is_masked,
        "sources": list(settings.sources),
        "bytes": sum(each.stat().st_size for each in path.rglob("*") if each.is_file()),
        "columns": {c.name: "list" if c.is_list else c.kind or "empty" for c in settings.columns},
    }


def _index_text(summary: dict[str, Any]) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, dict):
            value = [f"{name} ({kind})" for name, kind in value.items()]
        if isinstance(value, list):
            return ", ".join(value)
        return f"{value:,}" if isinstance(value, int) else value or ""

    lines = (f"{name.capitalize():10} {shown(value) or 'none'}" for name, value in summary.items())
    return "\n".join(map(printable, lines))

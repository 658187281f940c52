"""Time the command that syncs a folder of many small pages, when few or none have changed.

python benchmarks/folder_sync.py MODEL [--files 20000] [--keep FOLDER]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILES_PER_FOLDER = 100
WORDS_PER_PAGE = 60
CHANGED = 100
REPEATS = 3


def write_page(folder: Path, number: int, draw: random.Random) -> None:
    words = (f"word{int(draw.paretovariate(0.5)) % 20_000}" for _ in range(WORDS_PER_PAGE))
    path = folder / f"part{number // FILES_PER_FOLDER}" / f"page{number}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"# Page {number}\n\n{' '.join(words)}.\n")


def sync(name: str, model: Path, work: Path) -> None:
    command = ["search", model, work / "index", "--sync", work / "pages", "--quiet"]
    start = time.perf_counter()
    report = subprocess.check_output([sys.executable, "-m", "skipthought_tf", *map(str, command)])
    print(
        f"{name}: {time.perf_counter() - start:.1f} s. {report.decode().partition(':')[0].strip()}"
    )


def main(model: Path, files: int, work: Path) -> None:
    draw = random.Random(0)
    if not (work / "index").exists():
        for number in range(files):
            write_page(work / "pages", number, draw)
        (work / "pages" / ".gitignore").write_text("build/\n*.log\n")
        sync("The first sync", model, work)
    for _ in range(REPEATS):
        sync("Nothing changed", model, work)
    draw.seed()
    for number in draw.sample(range(files), CHANGED):
        write_page(work / "pages", number, draw)
    sync(f"{CHANGED} changed", model, work)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--files", type=int, default=20_000, metavar="N")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the pages and the index")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.model, arguments.files, arguments.keep or Path(scratch))

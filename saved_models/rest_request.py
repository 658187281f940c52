"""Ask TF Serving for sentence vectors over REST. Needs only the standard library."""

import argparse
import json
import urllib.request


def encode(sentences: list[str], server: str, model: str) -> list[list[float]]:
    """Return one vector for each sentence."""
    request = urllib.request.Request(
        f"http://{server}/v1/models/{model}:predict",
        json.dumps({"instances": sentences}).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)["predictions"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", nargs="+")
    parser.add_argument("--server", default="localhost:8501")
    parser.add_argument("--model", default="books")
    print(json.dumps(encode(**vars(parser.parse_args()))))

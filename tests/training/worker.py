"""Runs several commands as one worker, since starting TensorFlow for each would take too long.

Usage: worker.py COMMANDS.json. Prints each command's exit status, and exits with the last.
"""

import functools
import json
import sys
from pathlib import Path

import pytest

from skipthought_tf.cli.main import main
from skipthought_tf.cli.process import prepare_process

if __name__ == "__main__":
    prepare_process()
    from skipthought_tf.export import verification
    from skipthought_tf.training.cluster import Cluster
    from tests.teacher.stand_in import StandIn

    StandIn(pytest.MonkeyPatch())
    Cluster.detect = functools.cache(Cluster.detect)  # A process can join a cluster only once.
    verification.verify = lambda folder, bundle: None
    for command in json.loads(Path(sys.argv[1]).read_text()):
        status = main([*command, "--quiet"])
        print(f"status {status}", flush=True)
    sys.exit(status)

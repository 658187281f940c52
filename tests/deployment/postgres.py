"""A PostgreSQL server of a test's own, which listens only on a socket in its folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def postgres_server(initdb):
    """Yields the environment variables that lead to it."""
    programs = Path(initdb).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    # Not under pytest's folder, which is closed to other users and too deep for a socket's name.
    with tempfile.TemporaryDirectory() as folder:

        def call(program, *arguments):
            command = [programs / program, "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, cwd=folder, user=user)

        if user:
            shutil.chown(folder, user)
        call("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--no-sync")
        call("pg_ctl", "start", f"--options=-h '' -p 5432 -k {folder}", "--log=log")
        try:
            yield {"PGHOST": folder, "PGPORT": "5432", "PGUSER": "tester", "PGDATABASE": "postgres"}
        finally:
            call("pg_ctl", "stop", "--mode=immediate")

"""What the tests of stored formats need to know about how the fixtures were written."""

import json


def state_the_fixtures_width(run):
    """Add `hashed_width` to a copy of a stored run, and return the run.

    Releases before that setting always used 600, which is its default. To stay small, the
    fixtures were written with 8, and their formats had no field in which to say so.
    """
    path = run / "manifest.json"
    manifest = json.loads(path.read_text())
    if manifest["config"]["hashed_share"]:
        manifest["config"]["hashed_width"] = 8
    path.write_text(json.dumps(manifest))
    return run

import re
import subprocess
import sys
from pathlib import Path

from skipthought_tf.errors import advice_for_commands, job, option, setting


def advice():
    options = option("force", True), option("start_from", Path("m")), option("id_column")
    return [*options, setting("hold_out", True), setting("gru", "tang")]


def test_advice_fits_the_caller():
    in_python = ["force=True", "start_from='m'", "id_column=", "hold_out=True", "gru='tang'"]
    assert advice() == in_python
    with advice_for_commands():
        flags = ["--force", "--from m", "--id-column", "--set hold_out=true", "--set gru=tang"]
        assert advice() == flags
    assert advice() == in_python


def test_a_job_is_named_for_the_caller():
    assert job("export", "export_model") == "export_model()"
    with advice_for_commands():
        assert job("export", "export_model") == "`skipthought export`"


def test_python_explains_a_missing_tensorflow(trimmed_model):
    script = (
        "import sys, skipthought_tf as st\n"
        "sys.modules['tensorflow'] = sys.modules['keras'] = None\n"
        "for call in (lambda: st.train([], ''), lambda: st.load(sys.argv[1]).encode('owl')):\n"
        "    try:\n"
        "        call()\n"
        "    except st.SkipThoughtError as error:\n"
        "        print(isinstance(error, ImportError), error)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, trimmed_model], text=True)
    assert (
        len(re.findall(r"True This needs \w+, which is not installed.*pip install", printed)) == 2
    )

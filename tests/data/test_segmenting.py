import subprocess
import sys

SCRIPT_WITH_NO_MAIN_GUARD = """
import os, signal, sys
from skipthought_tf.data import corpus
from skipthought_tf.data import segmenting
from skipthought_tf.text.readers.documents import DEFAULT_OPTIONS, Document

print("started", flush=True)
segmenting.loky.cpu_count = lambda: 2
segmenting._BATCH_CHARACTERS = 1
batches = segmenting.segment_documents([Document("a", "One. Two.")] * 20, DEFAULT_OPTIONS)
print(next(batches)["text"].to_pylist(), "tensorflow" in sys.modules, flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_workers_need_no_main_guard_or_tensorflow_and_die_with_their_parent(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT_WITH_NO_MAIN_GUARD)
    # The workers share the output pipe, so this returns only once they have all gone.
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300)
    assert result.stdout.splitlines() == ["started", "['One.', 'Two.'] False"]

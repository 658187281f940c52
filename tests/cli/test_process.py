"""What a command does to its process."""

import subprocess
import sys


def test_a_command_imports_only_the_libraries_that_it_uses():
    script = (
        "import gc, sys\n"
        "from skipthought_tf.cli.process import prepare_process\n"
        "prepare_process()\n"
        "import keras\n"
        "assert gc.isenabled() and 'skipthought_tf>Backbone' in keras.saving.get_custom_objects()\n"
        "import skipthought_tf.api.export, skipthought_tf.api.train\n"
        "print(*{'bm25s', 'gensim', 'jax', 'matplotlib', 'sklearn'} & set(sys.modules))\n"
        "import sklearn"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []

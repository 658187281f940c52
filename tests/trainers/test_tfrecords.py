"""From TFRecords, through a user's own `fit` on two replicas, to text from the export alone."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import tensorflow as tf

import skipthought_tf as st
from tests.streams import documents_in
from tests.support import TINY

SCRIPT = Path(__file__).parents[2] / "trainers" / "tfrecords.py"
SENTENCES = ["The cat saw a dog.", "The owl met a hen."]


def write_records(path, documents):
    with tf.io.TFRecordWriter(str(path)) as writer:
        for sentences in documents:
            example = tf.train.Example()
            example.features.feature["sentences"].bytes_list.value.extend(
                map(str.encode, sentences)
            )
            writer.write(example.SerializeToString())


def test_a_second_process_generates_from_the_export(corpus, mirrored, tmp_path, monkeypatch):
    documents, out = documents_in(corpus), tmp_path / "out"
    write_records(tmp_path / "0.tfrecord", documents[:10])
    write_records(tmp_path / "1.tfrecord", documents[10:])
    config = st.preset("bi-T-skip", **{**TINY, "batch_size": 64, "learning_rate": 0.05})
    monkeypatch.setattr(st, "preset", lambda name, **settings: config)
    monkeypatch.setattr(tf.distribute, "MirroredStrategy", lambda: mirrored)
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), str(tmp_path / "*.tfrecord"), str(out)])
    model = runpy.run_path(str(SCRIPT), run_name="__main__")["model"]
    assert model.distribute_strategy.num_replicas_in_sync == 2
    losses = pd.read_csv(f"{out}.csv").val_loss
    assert losses.iloc[-1] < 0.9 * losses.iloc[0]

    shared = shutil.move(out / "1", tmp_path / "shared")
    script = f"import skipthought_tf as st; print(st.generate({str(shared)!r}, {SENTENCES}))"
    expected = st.generate(model, SENTENCES, max_length=config.max_length)
    assert all(each.startswith("the ") for each in expected)
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == f"{expected}\n"

"""The commands as Python calls. Each takes text in memory wherever the command takes a file."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from skipthought_tf.api import finetune as finetuning
from skipthought_tf.api import generate as generating
from skipthought_tf.api import train as training
from skipthought_tf.api.convert import convert
from skipthought_tf.api.export import Changes, export_saved_model
from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder, load
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.training.budget import Budget
from skipthought_tf.training.finetuning.fine_tuning import Schedule
from skipthought_tf.training.finetuning.labelled_parts import LabelledFiles, Table
from skipthought_tf.training.run_setup import Request

Model = Path | str | SentenceEncoder


def train(
    data: Inputs | Corpus,
    out: Path | str,
    *,
    preset: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    vectors: Path | str | None = None,
    start_from: Model | None = None,
    teacher: Path | str | None = None,
    **settings: Any,
) -> SentenceEncoder | None:
    """`skipthought train`: train or resume the model in `out`, export it, and load it.

    Args:
        data: A path or several, a prepared corpus, a list of texts, a Series or a DataFrame.
        out: The model folder.
        preset: By default, the settings of the run being resumed, or else "default".
        steps: Train up to this step,
        minutes: or for this long,
        epochs: or up to this epoch.
        vectors: A file of word2vec or GloVe vectors.
        start_from: A trained model to take further on new text.
        teacher: A sentence-transformers model to learn from, on huggingface.co or in a folder.
        **settings: Fields of `Config`, and of `ReadingOptions`, such as `text_column`.

    Returns:
        What `load(out)` does. In a cluster, None on all workers but the chief.
    """
    names = {field.name for field in dataclasses.fields(ReadingOptions)}
    request = Request(
        data.path if isinstance(data, Corpus) else data,
        Path(out),
        preset,
        {key: value for key, value in settings.items() if key not in names},
        Budget(minutes, steps, epochs),
        Path(vectors) if vectors else None,
        _folder(start_from) if start_from else None,
        ReadingOptions(**{key: value for key, value in settings.items() if key in names}),
        None if teacher is None else str(teacher),
    )
    version = training.train(request)
    return load(version) if version else None


def finetune(
    model: Model,
    data: Table,
    out: Path | str,
    *,
    validation: Table | None = None,
    test: Table | None = None,
    text_column: str | Sequence[str] = (),
    label_column: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    collection: Inputs | None = None,
    id_column: str | None = None,
    **schedule: Any,
) -> SentenceEncoder:
    """`skipthought finetune`: adapt a model to labelled sentences, scored pairs or known pairs.

    Given a `collection`, `data` links its ids, and the two column options describe it.
    `schedule` may hold `minutes`, `epochs`, `learning_rate`, `batch_size` and `seed`.
    """
    columns = [text_column] if isinstance(text_column, str) else text_column
    tables = LabelledFiles(
        data, validation, test, columns, label_column, encoding, header, collection, id_column
    )
    return load(finetuning.finetune(_version(model), tables, Path(out), Schedule(**schedule)))


def export_model(
    models: Model | Sequence[Model],
    out: Path | str | None = None,
    *,
    format: Literal["savedmodel", "tflite", "onnx"] = "savedmodel",
    expand: Path | str | None = None,
    expansion_size: int = Config.expansion_size,
    dimension: int | None = None,
    sample: Inputs | None = None,
    int8: bool = False,
) -> Path:
    """`skipthought export`: join, expand, project or convert models. Returns what was written."""
    if expansion_size < 1:
        raise SkipThoughtError(f"--expansion-size must be positive. Received: {expansion_size}.")
    if sample is not None and dimension is None:
        raise SkipThoughtError("--sample is the text that --dimension N is fitted on: give both.")
    paths = [_version(each) for each in ([models] if isinstance(models, Model) else models)]
    changes = Changes(Path(expand) if expand else None, expansion_size, dimension, sample, int8)
    if format == "savedmodel":
        return export_saved_model(paths, Path(out) if out else None, changes)
    return convert(paths, Path(out) if out else None, changes, format)


def generate(
    model: Model,
    sentences: str | Sequence[str],
    *,
    offset: int = 1,
    temperature: float = 0.0,
    seed: int = 0,
) -> list[str]:
    """`skipthought generate`: the sentence that the decoder expects at `offset` from each."""
    return generating.generate(_folder(model), sentences, offset, temperature, seed)


def load_backbone(model: Model, *, trainable: bool = False) -> Backbone:
    """An export as a Keras model from strings to vectors, to use as a layer in your own."""
    backbone = Bundle.restore(_version(model)).model
    if not trainable:
        backbone.trainable = False
    return backbone


def _version(model: Model) -> Path:
    return model.path if isinstance(model, SentenceEncoder) else Path(model)


def _folder(model: Model) -> Path:
    return model.path.parent if isinstance(model, SentenceEncoder) else Path(model)

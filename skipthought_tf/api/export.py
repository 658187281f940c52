"""`skipthought export`: a new version made from existing models."""

import dataclasses
import itertools
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from skipthought_tf import hub, storage
from skipthought_tf.api import Model, export_path
from skipthought_tf.config import Config
from skipthought_tf.data.batches import SAMPLE_SIZE
from skipthought_tf.errors import SkipThoughtError, import_extra, option
from skipthought_tf.export.bundle import Bundle, combine, describe_expansion
from skipthought_tf.export.portable.conversion import CONVERSION_KIND, publish_conversion
from skipthought_tf.export.portable.runtimes import RUNTIMES
from skipthought_tf.export.pretrained import is_pretrained, pretrained_bundle
from skipthought_tf.export.projection import project, without_projection
from skipthought_tf.export.rounding import rounded
from skipthought_tf.export.saved_model import write_version
from skipthought_tf.export.whole_model import read_whole_model, require_decoder
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.presets import COMBINED
from skipthought_tf.models.skip_thought.model import SkipThought
from skipthought_tf.runtime.export import Export
from skipthought_tf.runtime.model_folder import (
    MODEL_KIND,
    claim,
    intact_exports,
    newest_export,
    open_export,
)
from skipthought_tf.scoring.published import PUBLISHED
from skipthought_tf.text.readers.documents import read_sentences
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.word_vectors import read_word_vectors
from skipthought_tf.training.publish import bundle_of
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.sample import moments_of, read_sample, sample_checksum, sample_of
from skipthought_tf.training.trained import behind, find_newest

logger = logging.getLogger(__name__)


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
    with_decoder: bool = False,
) -> Path:
    """Join, expand, project, round and convert models, in that order.

    Args:
        models: One model, or several to put side by side. A sentence-transformers model, in a
            folder or as "hf://USER/NAME", becomes an export that gives the same vectors.
        out: Where to write. The default is the model's own folder, if there is only one model.
        format: "savedmodel", "tflite" or "onnx". In a model folder, the last two go to a subfolder
            of that name.
        expand: A file of word vectors, whose words are added.
        expansion_size: The most words to add.
        dimension: The size to project to. A single projected model stays projected.
        sample: Text to fit the projection on, in place of the models' own sample.
        int8: Whether to store the word tables in int8. A model in int8 stays so.
        with_decoder: Whether to include the decoder, so that the export alone is enough for
            `generate` and to start training from. A single model that has it keeps it.

    Returns:
        The folder that was written.

    Example:
        >>> st.load(st.export_model("model", "smaller", dimension=4)).dimension
        4
    """
    if expansion_size < 1:
        raise SkipThoughtError(f"The expansion size must be positive. Received: {expansion_size}.")
    if sample is not None and dimension is None:
        raise SkipThoughtError(
            f"{option('sample')} is the text that {option('dimension')} is fitted on: give both."
        )
    paths = [export_path(each) for each in ([models] if isinstance(models, Model) else models)]
    if not out and len(paths) > 1:
        raise SkipThoughtError(f"A combined model needs a folder of its own: give {option('out')}.")
    if not out and is_pretrained(paths[0]):
        raise SkipThoughtError(
            f"A pretrained model needs a folder of its own: give {option('out')}."
        )
    derive = partial(_derive, paths, expand, expansion_size, dimension, sample, int8)
    if with_decoder and (len(paths) > 1 or format != "savedmodel"):
        raise SkipThoughtError(f"{option('with_decoder', True)} needs one model, as a SavedModel.")
    if format == "savedmodel":
        out = Path(out) if out else _home(paths[0])
        with claim(out):
            keeps_decoder = len(paths) == 1 and _has_decoder(paths[0])
            return write_version(derive(with_decoder or keeps_decoder), out)
    _check_runtime(format, int8)
    out = _conversion_folder(paths[0], out, format)
    publish_conversion(derive(), format, out)
    return out


def load_backbone(model: Model, *, trainable: bool = False) -> Backbone:
    """Load an export as a Keras model from strings to vectors, to use as a layer in your own.

    It also loads a sentence-transformers model, from a folder or as "hf://USER/NAME".

    Example:
        >>> texts = keras.Input((), dtype="string")
        >>> classifier = keras.Model(texts, keras.layers.Dense(3)(st.load_backbone("model")(texts)))
        >>> classifier(tf.constant(["The owl slept."])).shape.as_list()
        [1, 3]
    """
    path = export_path(model)
    bundle = pretrained_bundle(path) if is_pretrained(path) else Bundle.restore(path)
    backbone = bundle.model
    backbone.origin.masked = bundle.card.masked
    if not trainable:
        backbone.trainable = False
    return backbone


def _derive(
    models: Sequence[Path],
    vectors: Path | str | None,
    expansion_size: int,
    dimension: int | None,
    sample_text: Inputs | None,
    int8: bool,
    with_decoder: bool = False,
) -> Bundle:
    if len(models) > 1:
        bundle, sample, export = *combined_bundle(models), None
    else:
        bundle, sample, export = _source(models[0], with_decoder)
    if sample_text is not None:
        options = ReadingOptions(mask=bundle.card.masked)
        sentences = (text for _, text in read_sentences(sample_text, options))
        sample = list(itertools.islice(sentences, SAMPLE_SIZE))
    if vectors:
        bundle = expanded(bundle, Path(vectors), expansion_size)
    if dimension is not None:
        moments = moments_of(export) if export and sample_text is None else None
        if len(sample) < 2 and moments is None:
            raise SkipThoughtError(
                f"A projection is fitted on sentences, and "
                f"{models[0] if sample_text is None else 'the sample'} has too few. "
                f"Name a file of typical text with {option('sample')}."
            )
        bundle = project(bundle, dimension, moments or sample)
    if int8 or bundle.is_int8:
        bundle = rounded(bundle, sample)
    return bundle


def _whole_model(export: Export) -> SkipThought:
    """Return the model behind an export, with its decoder."""
    found = behind(export, option("with_decoder", True))
    if isinstance(found, Run):
        return require_decoder(found.trained_model()[0], found.folder.parent)
    if not found.has_decoder:
        raise SkipThoughtError(
            f"{found.path} was exported without a decoder, and no run beside it is at that step."
        )
    return read_whole_model(found)


def _has_decoder(model: Path) -> bool:
    newest = None if is_pretrained(model) else next(intact_exports(model), None)
    return bool(newest and newest.has_decoder)


def expanded(bundle: Bundle, vectors: Path, most: int) -> Bundle:
    """Return a copy with up to `most` more words, from a file of word vectors."""
    bundle.model.require_own_words(option("expand"), allow_base=True)
    words = bundle.model.vocabulary
    source = read_word_vectors(
        vectors, lowercase=words.rules.lowercase, limit=most, keep=words.words
    )
    model, fit = bundle.model.expanded(source, most)
    if not fit:
        logger.warning(f"Warning: {vectors} has no word that the model lacks.")
        return bundle
    bundle = bundle.changed(model, expansion=fit)
    logger.info(describe_expansion(bundle))
    return bundle


class _Source(NamedTuple):
    """A model to derive from, with its sample of text and the export that it was read from."""

    bundle: Bundle
    sample: list[str]
    export: Export | None = None


def _source(model: Path, with_decoder: bool = False) -> _Source:
    """Read a pretrained model, or the newest state of one of ours."""
    if is_pretrained(model):
        if with_decoder:
            require_decoder(None, model)
        return _Source(pretrained_bundle(model), [])
    found = find_newest(model)
    if isinstance(found, Run):
        return _Source(bundle_of(found, with_decoder=with_decoder), read_sample(found.folder))
    whole = _whole_model(found) if with_decoder else None
    bundle = dataclasses.replace(Bundle.restore(found.path), with_decoder=whole)
    # An earlier format has no checksum of the sample, and the new version will need one.
    if sample := sample_of(found):
        bundle = bundle.changed(sample=sample_checksum(sample))
    return _Source(bundle, sample, found)


def combined_bundle(models: Sequence[Path]) -> tuple[Bundle, list[str]]:
    """Return the models' full-size vectors side by side, and a sample of all their text."""
    sources = list(map(_source, models))
    members = [without_projection(source.bundle) for source in sources]
    rows = {member.card.published_row for member in members}
    bundle = combine(members)
    for row in PUBLISHED:
        name, embeddings = row.split("/")
        if len(members) == 2 and rows == {
            f"{each}/{embeddings}" for each in COMBINED.get(name, ())
        }:
            bundle = bundle.changed(published_row=row)
    mixed = itertools.chain.from_iterable(itertools.zip_longest(*(s.sample for s in sources)))
    return bundle, list(dict.fromkeys(filter(None, mixed)))[:SAMPLE_SIZE]


def is_newest(bundle: Bundle, model: Path) -> bool:
    """Tell whether a model folder's newest version holds this very bundle, with the same card."""
    if (newest := newest_export(model)) is None:
        return False
    # An earlier release recorded no sample.
    card = dataclasses.replace(bundle.card, sample=newest.card.sample)
    return newest.card == card and newest.fingerprint == bundle.model.fingerprint()


def _home(model: Path) -> Path:
    if hub.hub_name(model):
        raise SkipThoughtError(f"A model from the Hub needs a folder here: give {option('out')}.")
    return model if _is_model_folder(model) else open_export(model).path.parent


def _is_model_folder(path: Path) -> bool:
    return storage.stored_kind(path) == MODEL_KIND


def _check_runtime(runtime: str, int8: bool) -> None:
    if runtime not in RUNTIMES:
        raise SkipThoughtError(
            f"The formats are savedmodel, {', '.join(RUNTIMES)}; not {runtime!r}."
        )
    if int8:
        raise SkipThoughtError(
            f"{option('int8', True)} applies to a SavedModel. {option('format', 'tflite')} writes "
            "an int8 file by itself."
        )
    for module in RUNTIMES[runtime].modules:
        import_extra(module, runtime)


def _conversion_folder(model: Path, out: Path | str | None, runtime: str) -> Path:
    if not out and not _is_model_folder(_home(model)):
        raise SkipThoughtError(
            f"{model} is not in a model folder to write to: give {option('out')}."
        )
    out = Path(out) if out else _home(model)
    if _is_model_folder(out):
        out /= runtime
    if out.name.isdigit() and _is_model_folder(out.parent):
        raise SkipThoughtError(
            f"TF Serving would take {out} for a SavedModel. Give {option('out')} a name that is "
            "not a number."
        )
    storage.check_replaceable(out, CONVERSION_KIND)
    return out

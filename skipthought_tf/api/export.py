"""`skipthought export`: a new version made from existing models."""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skipthought_tf.config import Config
from skipthought_tf.data.batches import SAMPLE_SIZE
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.bundle import Bundle, combine, describe_expansion
from skipthought_tf.export.projection import project, without_projection
from skipthought_tf.export.rounding import rounded
from skipthought_tf.export.saved_model import publish
from skipthought_tf.models.backbone import Backbone, Scaled
from skipthought_tf.models.parts.encoder import Encoder
from skipthought_tf.models.presets import COMBINED
from skipthought_tf.runtime.model_folder import claim, open_export, versions
from skipthought_tf.tasks.published import PUBLISHED
from skipthought_tf.text.readers.documents import read_sentences
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.tokenizer import Tokenizer
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.word_vectors import read_word_vectors
from skipthought_tf.training.run_export import bundle_of
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.sample import read_sample, write_sample

logger = logging.getLogger(__name__)


class Changes(NamedTuple):
    """What to do to the models on the way.

    Attributes:
        vectors: A file whose words are added.
        expansion_size: The most words to add.
        dimension: The size to project to.
        sample_text: Text to fit the projection on, in place of the models' own sample.
        int8: Whether to store the word tables in int8.
    """

    vectors: Path | None = None
    expansion_size: int = Config.expansion_size
    dimension: int | None = None
    sample_text: Inputs | None = None
    int8: bool = False


def export_encoder(encoder: Backbone | Encoder, vocabulary: Vocabulary, out: Path | str) -> Path:
    """Publish what your own `model.fit` trained as the next version in a model folder.

    Pass `model.backbone` for the whole model, or an `Encoder` for that alone.
    """
    size = len(encoder.vocabulary) if isinstance(encoder, Backbone) else encoder.vocabulary_size
    if size != len(vocabulary):
        raise SkipThoughtError(
            f"The encoder has {size:,} words and the vocabulary "
            f"{len(vocabulary):,}. Pass the vocabulary that the model was built with."
        )
    if not isinstance(encoder, Backbone):
        if encoder.has_siblings:
            logger.warning(
                "Warning: this encoder is one part of its model, and is exported without the "
                "others. Pass model.backbone to export the whole."
            )
        encoder = Backbone(Tokenizer(vocabulary), [Scaled(encoder)])
    with claim(Path(out)):
        return store(Bundle.served(encoder), Path(out), encoder.sample())


def derive(models: Sequence[Path], changes: Changes) -> tuple[Bundle, list[str]]:
    """Combine, expand, project and round, in that order. Also returns a sample of their text.

    A single projected model stays projected unless `dimension` asks for another size, and
    one in int8 stays in int8.
    """
    vectors, expansion_size, dimension, sample_text, int8 = changes
    if len(models) > 1:
        bundle, sample = combined_bundle(models)
    else:
        bundle, sample = current_bundle(models[0]), read_sample(models[0])
    if sample_text is not None:
        sentences = (text for _, text in read_sentences(sample_text))
        sample = list(itertools.islice(sentences, SAMPLE_SIZE))
    if vectors:
        bundle = expanded(bundle, vectors, expansion_size)
    if dimension is not None:
        if len(sample) < 2:
            raise SkipThoughtError(
                f"--dimension is fitted on sentences, and "
                f"{models[0] if sample_text is None else 'the sample'} has too few. "
                "Name a file of typical text with --sample."
            )
        bundle = project(bundle, dimension, sample)
    if int8 or bundle.is_int8:
        bundle = rounded(bundle, sample)
    return bundle, sample


def expanded(bundle: Bundle, vectors: Path, most: int) -> Bundle:
    """With up to `most` more words, from a file of word vectors."""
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


def current_bundle(model: Path) -> Bundle:
    """The newest export or, if training has gone on since, the newest checkpoint."""
    run = Run.find(model)
    steps = run.checkpoints.steps() if run else []
    if run and steps and (not versions(model) or steps[0] != run.finished_step()):
        return bundle_of(run)
    return Bundle.restore(model)


def combined_bundle(models: Sequence[Path]) -> tuple[Bundle, list[str]]:
    """The models' full-size vectors side by side, and a sample of all their text."""
    members = [without_projection(current_bundle(model)) for model in models]
    rows = {member.card.get("published_row") for member in members}
    bundle = combine(members)
    for row in PUBLISHED:
        name, embeddings = row.split("/")
        if len(members) == 2 and rows == {
            f"{each}/{embeddings}" for each in COMBINED.get(name, ())
        }:
            bundle = bundle.changed(published_row=row)
    mixed = itertools.chain.from_iterable(itertools.zip_longest(*map(read_sample, models)))
    return bundle, list(dict.fromkeys(filter(None, mixed)))[:SAMPLE_SIZE]


def store(bundle: Bundle, out: Path, sample: Sequence[str]) -> Path:
    """Publish into a claimed folder. A new one keeps the sample, for a later `--dimension`."""
    version = publish(bundle, out)
    if sample and not read_sample(version):
        write_sample(out, sample)
    return version


def is_current(bundle: Bundle, model: Path) -> bool:
    """Whether the folder's newest version is this very bundle."""
    fingerprint = bundle.model.fingerprint()
    return bool(versions(model)) and open_export(model)[1]["fingerprint"] == fingerprint


def export_saved_model(models: Sequence[Path], out: Path | None, changes: Changes) -> Path:
    """Publish what `derive` makes in `out`, which is by default the one model's own folder."""
    if out is None:
        if len(models) > 1:
            raise SkipThoughtError("A combined model needs a folder of its own: give --out.")
        out = models[0] if Run.find(models[0]) else open_export(models[0])[0].parent
    with claim(out):
        bundle, sample = derive(models, changes)
        return store(bundle, out, sample)

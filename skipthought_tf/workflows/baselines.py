"""The baselines that have to be built from a model itself."""

from collections.abc import Sequence
from pathlib import Path

import keras

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.inference.model_folder import open_export
from skipthought_tf.models.encoder import Encoder as KerasEncoder
from skipthought_tf.models.joined_encoder import JoinedEncoder, Part
from skipthought_tf.models.weights import rebuilt
from skipthought_tf.tasks import Encoder
from skipthought_tf.tasks.baselines import AveragedVectors
from skipthought_tf.text.word_vectors import WordVectors, read_word_vectors
from skipthought_tf.training.initialisation import initial_model
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.sample import read_sample
from skipthought_tf.workflows.assembly import assemble, mean_vector

_MOST_AVERAGED_WORDS = 500_000


def model_baselines(model: Path | str, vectors: Path | str | None = None) -> dict[str, Encoder]:
    """Averaged word vectors, and the same export with an encoder that was never trained.

    Both come from the training run where the model has one. Otherwise they use the export's
    own embeddings, and their names say so.
    """
    version, manifest = open_export(Path(model))
    run = Run.find(version.parent) if "training" in manifest["card"] else None
    given = read_word_vectors(vectors, limit=_MOST_AVERAGED_WORDS) if vectors else None
    if run:
        return run_baselines(run, read_sample(version), given)
    bundle = Bundle.restore(version)
    own = WordVectors(bundle.vocabulary.words, bundle.model.parts[0].encoder.embeddings.numpy())
    return {
        "averaged vectors" if given else "averaged embeddings": AveragedVectors(given or own),
        "untrained but for embeddings": _reinitialised(bundle, read_sample(version)),
    }


def run_baselines(
    run: Run, sample: Sequence[str], vectors: WordVectors | None = None
) -> dict[str, Encoder]:
    """The baselines of a training run: what it had before its first step."""
    model = initial_model(run.config.for_inference(), run.lexicon)
    initial = WordVectors(run.lexicon.vocabulary.words, model.encoder.embeddings.numpy())
    return {
        "averaged vectors": AveragedVectors(vectors or run.lexicon.vectors or initial),
        "untrained": assemble(model, run.config, run.lexicon, sample),
    }


def _reinitialised(bundle: Bundle, sample: Sequence[str]) -> Bundle:
    keras.utils.set_random_seed(0)
    parts = []
    for part in bundle.model.parts:
        if isinstance(trained := part.encoder, KerasEncoder):
            part = Part(rebuilt(trained), part.norm)
            part.encoder.embeddings.assign(trained.embeddings)
            if part.norm is not None and sample:
                raw = bundle.changed(JoinedEncoder([Part(part.encoder)]))
                part.centre.assign(mean_vector(raw, sample))
        parts.append(part)
    return bundle.changed(JoinedEncoder(parts))

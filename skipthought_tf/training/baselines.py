"""The baselines that have to be built from a model itself."""

import logging
from pathlib import Path

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.projection import without_projection
from skipthought_tf.runtime.model_folder import open_export
from skipthought_tf.scoring.baselines import AveragedVectors
from skipthought_tf.scoring.representations import Encoder
from skipthought_tf.text.word_vectors import WordVectors, read_word_vectors
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.sample import sample_of

logger = logging.getLogger(__name__)

_MOST_AVERAGED_WORDS = 500_000


def model_baselines(model: Path | str, vectors: Path | str | None = None) -> dict[str, Encoder]:
    """Return averaged word vectors, and the same export with an encoder that was never trained.

    Both come from the run that made the export, if that is still beside it. Otherwise they use
    the export's own embeddings, and their names say so. A search model without its run, a model
    with layers of your own and one that holds a transformer have only the given `vectors`.

    Example:
        >>> list(st.model_baselines("model"))
        ['averaged vectors', 'untrained']
    """
    export = open_export(Path(model))
    run = Run.of(export)
    given = read_word_vectors(vectors, limit=_MOST_AVERAGED_WORDS) if vectors else None
    if export.base or export.is_transformer:
        logger.info("There is no untrained baseline for a model that holds a pretrained one.")
        return {"averaged vectors": AveragedVectors(given)} if given else {}
    if run:
        return run_baselines(run, given)
    if export.own_layers or export.reads == "documents":
        lacking = " and ".join(export.own_layers) or "the start of its run, which is gone"
        logger.info(f"There is no untrained baseline, which would have to rebuild {lacking}.")
        return {"averaged vectors": AveragedVectors(given)} if given else {}
    bundle = without_projection(Bundle.restore(export.path))
    untrained = bundle.model.with_parts(lambda part: part.untrained())
    untrained.centre(sample_of(export))
    return {
        "averaged vectors" if given else "averaged embeddings": AveragedVectors(
            given or _own_vectors(bundle)
        ),
        "untrained but for embeddings": bundle.changed(untrained),
    }


def run_baselines(run: Run, vectors: WordVectors | None = None) -> dict[str, Encoder]:
    """Return the baselines of a training run, which are what it had before its first step."""
    untrained = Bundle.served(run.untrained_model().backbone)
    averaged = AveragedVectors(vectors or run.lexicon.vectors or _own_vectors(untrained))
    return {"averaged vectors": averaged, "untrained": untrained}


def _own_vectors(bundle: Bundle) -> WordVectors:
    return WordVectors(bundle.model.vocabulary.words, bundle.model.parts[0].encoder.word_vectors())

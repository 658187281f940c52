"""The last step of `train`: exporting a run's checkpoint, with a card that says what it is."""

import dataclasses
import logging
import math
import re
import shutil
from pathlib import Path

import numpy as np

from skipthought_tf import storage
from skipthought_tf.config import fixed_differences
from skipthought_tf.data.corpus import Corpus, documents_of
from skipthought_tf.export.bundle import Bundle, describe_expansion
from skipthought_tf.export.saved_model import write_version
from skipthought_tf.export.whole_model import require_decoder
from skipthought_tf.models.presets import PRESETS
from skipthought_tf.runtime.card import Training
from skipthought_tf.runtime.export import Export
from skipthought_tf.runtime.model_folder import newest_export
from skipthought_tf.scoring.published import PUBLISHED
from skipthought_tf.text.vocabulary import PADDING
from skipthought_tf.training.base import base_layer
from skipthought_tf.training.budget import Progress
from skipthought_tf.training.build import make_examples
from skipthought_tf.training.fit import perplexity, validation_steps
from skipthought_tf.training.run_folder import CORPUS, Run
from skipthought_tf.training.sample import read_sample, replace_sample_by_moments, sample_checksum
from skipthought_tf.training.start import LEARNT_VECTORS

logger = logging.getLogger(__name__)


def publish(run: Run, corpus: Corpus, progress: Progress, keeps_corpus: bool = False) -> Path:
    """Export a run whose budget is spent, unless the newest version has it, and return the version.

    A search run then erases its copy of the text, so that a document removed from an index is
    gone. `keeps_corpus` spares a corpus that the caller named as the input.
    """
    model = run.folder.parent
    if (newest := newest_export(model)) and run.is_exported_in(newest.card):
        version = newest.path
    else:
        version = write_version(bundle_of(run, corpus), model)
    run.mark_finished(progress.step)
    if run.config.is_search:
        replace_sample_by_moments(Export.open(version), read_sample(run.folder))
        if not keeps_corpus:
            shutil.rmtree(run.folder / CORPUS, ignore_errors=True)
    return version


def bundle_of(run: Run, corpus: Corpus | None = None, with_decoder: bool = False) -> Bundle:
    """Return the run's chosen checkpoint. Given its corpus, it is also scored on held-out text."""
    model, progress = run.trained_model()
    whole = require_decoder(model, run.folder.parent) if with_decoder else None
    bundle = dataclasses.replace(Bundle.served(model.backbone), with_decoder=whole)
    with storage.staged_file(run.folder / "model.keras") as staging:
        model.save(staging)
    step, loss = progress.chosen(run.config.patience)
    loss = loss if run.config.hold_out else None
    has_perplexity = loss is not None and run.config.decodes
    training = Training(
        run=run.origin.id,
        preset=run.origin.preset,
        steps=step,
        examples=step * run.config.batch_size,
        minutes=round(progress.seconds / 60, 2),
        validation_loss=loss,
        validation_perplexity=perplexity(loss) if loss is not None and has_perplexity else None,
        unigram_perplexity=_unigram_perplexity(run, corpus) if corpus and has_perplexity else None,
    )
    bundle = bundle.changed(
        data=run.origin.data,
        training=training,
        settings=run.settings,
        masked=run.origin.masked,
        sample=sample_checksum(read_sample(run.folder)),
        published_row=_published_row(run),
    )
    if bundle.card.expansion:
        logger.info(describe_expansion(bundle))
    # Only real queries tell how well a model finds documents, so it gets no scores here.
    if corpus is None or not run.config.hold_out or run.config.is_search:
        return _with_base(bundle, run)
    # These import scikit-learn and SciPy's statistics, which take a second.
    from skipthought_tf.scoring.held_out import score_held_out
    from skipthought_tf.training.baselines import run_baselines

    held_out = documents_of(corpus.split("validation", run.config.unit))
    scores = score_held_out(held_out, bundle, run_baselines(run), run.config.seed, _remedies(run))
    # The base is left out, or its merit would pass for that of the training.
    note = "Without the base, which `evaluate` includes:\n" if run.origin.base else ""
    return _with_base(bundle.changed(scores=note + scores.to_text(), verdict=scores.to_json()), run)


def _with_base(bundle: Bundle, run: Run) -> Bundle:
    bundle = bundle.changed(base=run.origin.base or {})
    if not (base := base_layer(run.folder, run.origin.base, run.config)):
        return bundle
    trained = bundle.trained and bundle.trained.with_base(base)
    return dataclasses.replace(bundle, model=bundle.model.with_base(base), trained=trained)


def _remedies(run: Run) -> list[str]:
    """Return what this run has not tried, besides more time and more text."""
    remedies = []
    if run.origin.data.word_vectors in ("none", LEARNT_VECTORS):
        remedies.append("pretrained word vectors (--vectors)")
    if not (run.config.decodes or run.origin.data.teacher or run.origin.base):
        remedies.append("a pretrained --base")
    if run.origin.preset != "default":
        remedies.append("the default preset")
    return remedies


def _unigram_perplexity(run: Run, corpus: Corpus) -> float:
    """Return a unigram model's perplexity on the very words that the run is validated on."""
    examples = make_examples(corpus, run.lexicon.vocabulary, run.config, "validation")
    steps = range(validation_steps(examples, run.config))
    targets = np.concatenate([examples.batch(step)["targets"].ravel() for step in steps])
    return math.exp(-run.lexicon.log_unigram()[targets[targets != PADDING]].mean())


def _published_row(run: Run) -> str | None:
    """Return the row of Table 2 with this architecture and these embeddings, if there is one."""
    name = run.origin.preset
    if name not in PRESETS or set(fixed_differences(PRESETS[name], run.config)) - {
        *("embeddings", "embedding_dimension", "min_documents", "seed")
    }:
        return None
    if run.config.contrast_weight or run.config.recall_weight:
        return None
    row = f"{name}/{'random' if run.config.embeddings == 'random' else _kind_of_vectors(run)}"
    return row if row in PUBLISHED else None


def _kind_of_vectors(run: Run) -> str | None:
    """Return "glove" or "word2vec" if the file's name or its binary format says which it is."""
    name = run.origin.data.word_vectors.lower()
    if "glove" in name:
        return "glove"
    return "word2vec" if re.search(r"word2vec|googlenews|\.bin(\.gz)?$", name) else None

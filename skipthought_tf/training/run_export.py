"""A run's checkpoint as a bundle, with a card that says where it came from and how good it is."""

import logging
import math
from typing import Any

import numpy as np

from skipthought_tf import migrations, storage
from skipthought_tf.data.corpus import Corpus, documents_of
from skipthought_tf.export.bundle import Bundle, describe_expansion
from skipthought_tf.models.presets import PRESETS
from skipthought_tf.scoring.published import PUBLISHED
from skipthought_tf.scoring.verdict import judge
from skipthought_tf.text.vocabulary import PADDING
from skipthought_tf.training.baselines import run_baselines
from skipthought_tf.training.build import make_examples
from skipthought_tf.training.pretraining import perplexity, validation_steps
from skipthought_tf.training.run_folder import Run, fixed_differences

logger = logging.getLogger(__name__)


def bundle_of(run: Run, corpus: Corpus | None = None) -> Bundle:
    """The run's chosen checkpoint. Given its corpus, it is also judged on the held-out text."""
    model, progress = run.trained_model()
    bundle = Bundle.served(model.backbone)
    with storage.staged_file(run.folder / "model.keras") as staging:
        model.save(staging)
    step, loss = progress.chosen(run.config.patience)
    training: dict[str, Any] = {
        "preset": run.origin["preset"],
        "steps": step,
        "examples": step * run.config.batch_size,
        "minutes": round(progress.seconds / 60, 2),
    }
    if loss is not None and run.config.hold_out:
        training["validation_loss"] = loss
        if run.config.decodes:
            training["validation_perplexity"] = perplexity(loss)
            if corpus:
                training["unigram_perplexity"] = _unigram_perplexity(run, corpus)

    bundle = bundle.changed(
        data=run.origin["data"],
        training=training,
        settings=vars(run.config) | {"min_documents": migrations.min_documents(run.origin)},
        published_row=_published_row(run),
    )
    if "expansion" in bundle.card:
        logger.info(describe_expansion(bundle))
    # Only real queries tell how well a model finds documents, so such a model gets no verdict.
    if corpus is None or not run.config.hold_out or model.backbone.vocabulary.rules.reads_documents:
        return bundle
    held_out = documents_of(corpus.split("validation", run.config.unit))
    verdict = judge(held_out, bundle, run_baselines(run), run.config.seed, _remedies(run))
    return bundle.changed(scores=verdict.to_text(), verdict=verdict.to_json())


def _remedies(run: Run) -> list[str]:
    """What this run has not tried, besides more time and more text."""
    remedies = []
    if run.origin["data"]["word_vectors"] in ("none", "word2vec trained on the corpus"):
        remedies.append("pretrained word vectors (--vectors)")
    if not run.config.decodes and "teacher" not in run.origin["data"]:
        remedies.append("a --teacher")
    if run.origin["preset"] != "default":
        remedies.append("the default preset")
    return remedies


def _unigram_perplexity(run: Run, corpus: Corpus) -> float:
    """On the very words that the model is validated on."""
    examples = make_examples(corpus, run.lexicon.vocabulary, run.config, "validation")
    steps = range(validation_steps(examples, run.config))
    targets = np.concatenate([examples.batch(step)["targets"].ravel() for step in steps])
    return math.exp(-run.lexicon.log_unigram()[targets[targets != PADDING]].mean())


def _published_row(run: Run) -> str | None:
    """The row of Table 2 with this architecture and this kind of embeddings, if there is one."""
    name = run.origin["preset"]
    if name not in PRESETS or set(fixed_differences(PRESETS[name], run.config)) - {
        *("embeddings", "embedding_dimension", "min_documents", "seed")
    }:
        return None
    kind = "glove" if "glove" in run.origin["data"]["word_vectors"].lower() else "word2vec"
    row = f"{name}/{'random' if run.config.embeddings == 'random' else kind}"
    return row if row in PUBLISHED else None

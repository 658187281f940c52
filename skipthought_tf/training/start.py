"""Starting a training run: choosing its words and first weights, and storing them."""

import dataclasses
import logging
import shutil
import uuid
from pathlib import Path

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.batches import draw_sample, make_vocabulary
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.lexicon import Lexicon, read_vectors_for
from skipthought_tf.errors import SkipThoughtError, option, setting
from skipthought_tf.layers.weights import named_weights
from skipthought_tf.models.expansion import add_words, can_map
from skipthought_tf.models.objective import Objective
from skipthought_tf.runtime.card import TrainingData
from skipthought_tf.runtime.export import TRAINING
from skipthought_tf.teacher.targets import make_targets
from skipthought_tf.teacher.teacher import Teacher
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.training.budget import Progress
from skipthought_tf.training.build import (
    build_optimizer,
    check_corpus,
    initial_model,
    make_examples,
    make_lexicon,
)
from skipthought_tf.training.checkpoints import compile_for_checkpoints
from skipthought_tf.training.estimate import check_memory
from skipthought_tf.training.request import Request
from skipthought_tf.training.run_folder import Run, RunOrigin
from skipthought_tf.training.sample import write_sample
from skipthought_tf.training.trained import Parent

logger = logging.getLogger(__name__)

LEARNT_VECTORS = "word2vec trained on the corpus"
_MANY_DOCUMENTS = 500
_SHORT_DOCUMENT = 50  # Sentences, on average.
TEACHER_NOTES = "teacher"  # In a run folder, until the lexicon holds the teacher's answers.


def start_run(
    folder: Path, request: Request, config: Config, corpus: Corpus, teacher: Teacher | None
) -> Run:
    """Choose the words and their vectors, and store a new run in `folder`."""
    parent = request.parent
    check_corpus(config, corpus)
    if request.preset in (None, "default") and not parent:
        _suggest_search(corpus)
    vocabulary = make_vocabulary(corpus, config)
    if parent:
        inherited = parent.lexicon.vocabulary
        vocabulary = inherited.with_words([*inherited.words, *vocabulary.words])
    vectors, vectors_name, targets = None, "none", None
    if request.vectors:
        vectors = read_vectors_for(request.vectors, vocabulary, config)
        vectors_name = request.vectors.name
        if config.embeddings == "pretrained" and not parent:
            config = _with_dimension(config, vectors.vectors.shape[1], request)
    elif parent:
        vectors, vectors_name = parent.lexicon.vectors, parent.word_vectors
    for split in ("train", "validation"):
        make_examples(corpus, vocabulary, config, split)  # Raises if it has no pair.
    check_memory(config, len(vocabulary))
    if teacher:
        seconds = request.budget.teacher_seconds()
        vectors, targets = make_targets(teacher, corpus, vocabulary, config, seconds)
        vectors_name = "the teacher's"
        teacher.close()
    lexicon = make_lexicon(config, vocabulary, corpus, vectors, targets)
    if lexicon.vectors and not vectors:
        vectors_name = LEARNT_VECTORS
    run = Run(folder, config, _origin(request, config, corpus, vectors_name, teacher))
    if parent:
        lexicon.counts.update(parent.lexicon.counts)
        run.checkpoints.save(_continued(config, lexicon, parent), Progress())
    write_sample(folder, draw_sample(corpus, config))
    run.save(lexicon)
    shutil.rmtree(request.out / TRAINING / TEACHER_NOTES, ignore_errors=True)
    return run


def _origin(
    request: Request, config: Config, corpus: Corpus, vectors_name: str, teacher: Teacher | None
) -> RunOrigin:
    parent = request.parent
    inherited = parent.data if parent else None
    reading = ReadingOptions.from_stored(corpus.manifest["options"]).given()
    data = TrainingData(
        **{key: corpus.manifest[key] for key in ("documents", "sentences", "pairs")},
        corpus_fingerprint=corpus.fingerprint,
        word_vectors=vectors_name,
        reading={**reading, "suffix": request.text.suffix},
        teacher=str(teacher.identity) if teacher else inherited.teacher if inherited else None,
        continued_from_corpus=inherited.corpus_fingerprint if inherited else None,
    )
    return RunOrigin(
        id=uuid.uuid4().hex,
        preset=request.preset or (parent.preset if parent else "default"),
        data=data,
        masked=corpus.is_masked,
        min_documents=min(config.min_documents, (parent or config).min_documents),
        vectors_signature=request.vectors_signature,
        teacher=teacher.name if teacher else None,
    )


def _continued(config: Config, lexicon: Lexicon, parent: Parent) -> Objective:
    """Build a model with the weights of a parent whose vocabulary is the start of its own.

    A new word that has a pretrained vector starts where vocabulary expansion would put it.
    """
    # The parent's vectors need not have the size of its embeddings, so they set no row here.
    model = initial_model(dataclasses.replace(config, embeddings="random"), lexicon)
    inherited = parent.weights()
    learnt = {id(w) for part in model.learners() for w in part.weights}
    for name, weight in named_weights(model).items():
        if weight.trainable or id(weight) in learnt:
            value = weight.numpy()
            weight.assign(np.concatenate([inherited[name], value[len(inherited[name]) :]]))
    source, old, new = lexicon.vectors, parent.lexicon.vocabulary, lexicon.vocabulary
    if source and can_map(old, source):
        added = [word for word in source.words if word in new and word not in old]
        for part in model.learners():
            add_words(part, old, new, source, added)
    compile_for_checkpoints(model, build_optimizer(config))
    return model


def _suggest_search(corpus: Corpus) -> None:
    documents, sentences = corpus.manifest["documents"], corpus.manifest["sentences"]
    if documents >= _MANY_DOCUMENTS and sentences <= _SHORT_DOCUMENT * documents:
        logger.warning(
            f"These are {documents:,} short documents. If you want to search them, "
            f"{option('preset', 'search')} finds them far better, and trains in a few minutes. "
            "This preset is for sentences."
        )


def _with_dimension(config: Config, dimension: int, request: Request) -> Config:
    if "embedding_dimension" in request.settings and config.embedding_dimension != dimension:
        raise SkipThoughtError(
            f"embedding_dimension={config.embedding_dimension}, but the vectors in "
            f"{request.vectors} have {dimension} dimensions. Leave the setting out, or use them "
            f"for expansion only with {setting('embeddings', 'random')}."
        )
    return config.updated({"embedding_dimension": dimension})

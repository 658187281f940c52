"""Skip-thought sentence encoders: raw text in, a SavedModel out.

These names are the public interface. Each is imported on first use, so that the command line
starts without loading TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

from skipthought_tf.registry import register_with_keras

__version__ = "0.1.0"

register_with_keras()

if TYPE_CHECKING:
    from skipthought_tf.api.export import export_encoder as export_encoder
    from skipthought_tf.api.export import export_model as export_model
    from skipthought_tf.api.export import load_backbone as load_backbone
    from skipthought_tf.api.finetune import finetune as finetune
    from skipthought_tf.api.generate import generate as generate
    from skipthought_tf.api.train import train as train
    from skipthought_tf.config import Config as Config
    from skipthought_tf.data.batches import make_vocabulary as make_vocabulary
    from skipthought_tf.data.corpus import Corpus as Corpus
    from skipthought_tf.data.prepare import prepare_corpus as prepare_corpus
    from skipthought_tf.errors import SkipThoughtError as SkipThoughtError
    from skipthought_tf.models.backbone import Backbone as Backbone
    from skipthought_tf.models.layers import AverageMaxPooling as AverageMaxPooling
    from skipthought_tf.models.layers import ConditionalGRUCell as ConditionalGRUCell
    from skipthought_tf.models.layers import GRUCell as GRUCell
    from skipthought_tf.models.parts.encoder import Encoder as Encoder
    from skipthought_tf.models.presets import preset as preset
    from skipthought_tf.runtime.sentence_encoder import SentenceEncoder as SentenceEncoder
    from skipthought_tf.runtime.sentence_encoder import load as load
    from skipthought_tf.runtime.sentence_vectorizer import (
        SentenceVectorizer as SentenceVectorizer,
    )
    from skipthought_tf.search.index import DocumentIndex as DocumentIndex
    from skipthought_tf.search.search_index import SearchIndex as SearchIndex
    from skipthought_tf.tasks import evaluate as evaluate
    from skipthought_tf.text.readers.documents import ReadingOptions as ReadingOptions
    from skipthought_tf.text.word_vectors import read_word_vectors as read_word_vectors
    from skipthought_tf.training.baselines import model_baselines as model_baselines
    from skipthought_tf.training.build import build_model as build_model
    from skipthought_tf.training.build import build_optimizer as build_optimizer
    from skipthought_tf.training.build import make_dataset as make_dataset
    from skipthought_tf.training.build import set_word_vectors as set_word_vectors
    from skipthought_tf.training.objectives.quick_thought import QuickThought as QuickThought
    from skipthought_tf.training.objectives.skip_thought import SkipThought as SkipThought
    from skipthought_tf.training.teaching.course import ask_teacher as ask_teacher

_HOMES = {
    # Using a model
    "load": "runtime.sentence_encoder",
    "SentenceEncoder": "runtime.sentence_encoder",
    "DocumentIndex": "search.index",
    "SearchIndex": "search.search_index",
    "SentenceVectorizer": "runtime.sentence_vectorizer",
    "evaluate": "tasks",
    "model_baselines": "training.baselines",
    "SkipThoughtError": "errors",
    # The commands
    "train": "api.train",
    "finetune": "api.finetune",
    "export_model": "api.export",
    "generate": "api.generate",
    # Training one with model.fit
    "prepare_corpus": "data.prepare",
    "ReadingOptions": "text.readers.documents",
    "Corpus": "data.corpus",
    "preset": "models.presets",
    "Config": "config",
    "make_vocabulary": "data.batches",
    "make_dataset": "training.build",
    "build_model": "training.build",
    "build_optimizer": "training.build",
    "read_word_vectors": "text.word_vectors",
    "set_word_vectors": "training.build",
    "ask_teacher": "training.teaching.course",
    "export_encoder": "api.export",
    # Building your own
    "Backbone": "models.backbone",
    "load_backbone": "api.export",
    "GRUCell": "models.layers",
    "ConditionalGRUCell": "models.layers",
    "AverageMaxPooling": "models.layers",
    "Encoder": "models.parts.encoder",
    "SkipThought": "training.objectives.skip_thought",
    "QuickThought": "training.objectives.quick_thought",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""The public names. This one list serves type checkers, editors and the lazy imports."""

from .api.export import export_model as export_model
from .api.export import load_backbone as load_backbone
from .api.export_encoder import export_encoder as export_encoder
from .api.finetune import finetune as finetune
from .api.generate import generate as generate
from .api.generate import log_probability as log_probability
from .api.train import train as train
from .config import Config as Config
from .data.batches import make_vocabulary as make_vocabulary
from .data.corpus import Corpus as Corpus
from .data.prepare import prepare_corpus as prepare_corpus
from .errors import SkipThoughtError as SkipThoughtError
from .layers.average_max_pooling import AverageMaxPooling as AverageMaxPooling
from .layers.cells import ConditionalGRUCell as ConditionalGRUCell
from .layers.cells import GRUCell as GRUCell
from .layers.tokenizer import Tokenizer as Tokenizer
from .models.backbone import Backbone as Backbone
from .models.objective import Objective as Objective
from .models.presets import preset as preset
from .models.quick_thought.model import QuickThought as QuickThought
from .models.search.cloze import Cloze as Cloze
from .models.skip_thought.encoder import Encoder as Encoder
from .models.skip_thought.model import SkipThought as SkipThought
from .runtime.sentence_encoder import SentenceEncoder as SentenceEncoder
from .runtime.sentence_encoder import load as load
from .runtime.sentence_vectorizer import SentenceVectorizer as SentenceVectorizer
from .scoring.comparison import compare as compare
from .scoring.evaluation import evaluate as evaluate
from .search.index import DocumentIndex as DocumentIndex
from .search.index import SearchIndex as SearchIndex
from .teacher.targets import ask_teacher as ask_teacher
from .text.readers.options import ReadingOptions as ReadingOptions
from .text.word_vectors import read_word_vectors as read_word_vectors
from .training.baselines import model_baselines as model_baselines
from .training.build import build_model as build_model
from .training.build import build_optimizer as build_optimizer
from .training.build import make_dataset as make_dataset
from .training.build import set_word_vectors as set_word_vectors

__version__: str
__all__: list[str]

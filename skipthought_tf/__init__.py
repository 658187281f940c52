"""Skip-thought sentence encoders: raw text in, a SavedModel out.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that the command
line starts without loading TensorFlow.
"""

import lazy_loader

from skipthought_tf.errors import naming_missing_modules
from skipthought_tf.native_logs import in_notebook, quieten_tensorflow
from skipthought_tf.registry import register_with_keras

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__getattr__ = naming_missing_modules()(__getattr__)

register_with_keras()
if in_notebook():
    quieten_tensorflow()

"""The choice of the floating-point type in which a model trains on this machine."""

import os
from pathlib import Path

import tensorflow as tf

from skipthought_tf.config import Config

_CPU_INFO = Path("/proc/cpuinfo")


def dtype_policy(config: Config) -> str:
    """Return Keras's name for `config.precision`.

    "auto" becomes bfloat16 only where that was measured to be faster: on a CPU with bfloat16
    instructions, with oneDNN left on, and with no GPU.
    """
    if config.precision != "auto":
        return config.precision
    is_faster = has_bfloat16_instructions() and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    return (
        "mixed_bfloat16" if is_faster and not tf.config.list_logical_devices("GPU") else "float32"
    )


def has_bfloat16_instructions() -> bool:
    """Return whether this is Linux on a CPU with AVX-512's bfloat16, which all with AMX have."""
    return _CPU_INFO.exists() and "avx512_bf16" in _CPU_INFO.read_text().split()

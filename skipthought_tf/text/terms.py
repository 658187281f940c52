"""The numbers behind the search preset's terms, shared by its Keras layer and its NumPy runtime."""

from typing import Any

NO_TERM = 0
OPENING_GAIN, OPENING_TOKENS = 4.0, 16.0
FAINT_GAIN = 0.25  # Of an occurrence in what may be boilerplate.
SATURATION = 2.0
HASH_BASE = 512


def pair_slot(first: Any, second: Any, slots: int) -> Any:
    """Return the hash table slot of a pair of stems, for tensors or arrays, within 32 bits.

    With more slots than stems, the slot and the first stem identify the pair.
    """
    return (first % 2**18 * 4099 + second) % slots

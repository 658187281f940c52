"""The devices and machines that train together."""

import json
import logging
import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from skipthought_tf.data.batches import read_steps
from skipthought_tf.data.examples import Batches
from skipthought_tf.errors import SkipThoughtError, first_line, setting

logger = logging.getLogger(__name__)

_LOST_WORKER = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


class Cluster:
    """A distribution strategy, and the little that its workers have to tell each other.

    Only the chief touches the model folder, so workers need no shared file system.
    """

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy = strategy
        self.has_peers = isinstance(strategy, tf.distribute.MultiWorkerMirroredStrategy)
        self.is_chief = not self.has_peers or bool(strategy.extended.should_checkpoint)

    @classmethod
    def detect(cls) -> "Cluster":
        """Join the workers named in TF_CONFIG, or else take all local GPUs, before any other op."""
        if (workers := _worker_count()) > 1:
            logger.info(f"Waiting until all {workers} workers have started")
            return cls(_join_workers())
        if len(tf.config.list_logical_devices("GPU")) > 1:
            return cls(tf.distribute.MirroredStrategy())
        return cls(tf.distribute.get_strategy())

    def describe(self) -> str:
        """Name the devices, for a user who may be expecting a GPU."""
        gpus = tf.config.list_physical_devices("GPU")
        if not gpus:
            return "the CPU (an NVIDIA GPU needs: pip install '.[cuda]')"
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU")
        return f"{self.strategy.num_replicas_in_sync} x {name}"

    def check_batch_size(self, batch_size: int) -> None:
        """Require equal shares, since a batch's shape is fixed."""
        replicas = self.strategy.num_replicas_in_sync
        if batch_size % replicas:
            raise SkipThoughtError(
                f"batch_size={batch_size} does not divide among {replicas} replicas. "
                f"Try {setting('batch_size', max(1, round(batch_size / replicas)) * replicas)}."
            )

    def batches(self, examples: Batches, start: int, stop: int) -> Any:
        """Return the batches of a range of steps. Each replica reads only its own rows of each."""
        steps, replicas = tf.data.Dataset.range(start, stop), self.strategy.num_replicas_in_sync
        if replicas == 1:
            return read_steps(examples, steps)

        def for_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
            size = examples.batch_size // context.num_input_pipelines
            first = context.input_pipeline_id * size
            shares = read_steps(examples, steps, slice(first, first + size))
            return shares.rebatch(examples.batch_size // replicas, drop_remainder=True)

        return self.strategy.distribute_datasets_from_function(for_worker)

    @contextmanager
    def naming_lost_workers(self) -> Iterator[None]:
        """Turn the errors that TensorFlow raises when a worker is lost into one clear message."""
        try:
            yield
        except _LOST_WORKER as error:
            if not self.has_peers:
                raise
            # They hold a thread pool that TensorFlow left open, which would complain at exit.
            traceback.clear_frames(error.__traceback__)
            raise SkipThoughtError(
                "Another worker stopped or cannot be reached. Start all workers again, and they "
                "resume from the chief's last checkpoint."
            ) from error

    def wait_for_all(self) -> None:
        """Return once every worker has called this."""
        self.any(False)

    def any(self, *flags: bool) -> list[bool]:
        """Tell for each flag whether any worker raised it. Every worker must call this."""
        if not self.has_peers:
            return list(flags)
        return (self._sum(lambda replica: np.array(flags, np.float32)) > 0).tolist()

    def array_from_chief(self, array: np.ndarray) -> np.ndarray:
        """Return the chief's array. Every worker must call this with the same shape and type."""
        if not self.has_peers:
            return array
        # A GPU sums no other integers.
        sent = array if array.dtype.kind == "f" else array.astype(np.int64)
        # The chief may have several replicas, and its value must be counted once.
        total = self._sum(lambda replica: sent if replica == 0 else np.zeros_like(sent))
        return np.asarray(total, array.dtype)

    def arrays_from_chief(self, arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return the chief's arrays, whatever their shapes. Every worker must call this."""
        if not self.has_peers:
            return arrays
        kinds = {name: (each.shape, each.dtype.str) for name, each in arrays.items()}
        received = {}
        for name, (shape, kind) in self.json_from_chief(kinds).items():
            own = arrays[name] if self.is_chief else np.zeros(shape, kind)
            received[name] = self.array_from_chief(own)
        return received

    def json_from_chief(self, value: Any) -> Any:
        """Return the chief's value. Every worker must call this."""
        if not self.has_peers:
            return value
        text = np.frombuffer(json.dumps(value).encode(), np.uint8)
        size = int(self.array_from_chief(np.array(len(text))))
        return json.loads(self.array_from_chief(np.resize(text, size)).tobytes())

    def _sum(self, share_of_replica: Callable[[int], np.ndarray]) -> np.ndarray:
        shares = self.strategy.experimental_distribute_values_from_function(
            lambda context: tf.constant(share_of_replica(context.replica_id_in_sync_group))
        )
        return self.strategy.reduce("SUM", shares, axis=None).numpy()


def _join_workers() -> tf.distribute.Strategy:
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    except (tf.errors.OpError, ValueError) as error:
        raise SkipThoughtError(
            f"Could not join the workers in TF_CONFIG: {first_line(error)}. "
            "Check that this worker's port is free and that the others can be reached."
        ) from error
    if threading.current_thread() is threading.main_thread():
        # TensorFlow has just taken SIGTERM for a notice of preemption, and would carry on.
        signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGTERM))
    return strategy


def _worker_count() -> int:
    text = os.environ.get("TF_CONFIG", "").strip() or "{}"
    try:
        described = json.loads(text)
        jobs = described.get("cluster", {})
        if jobs:
            jobs[described["task"]["type"]][described["task"]["index"]]
        return len(jobs.get("chief", ())) + len(jobs.get("worker", ()))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SkipThoughtError(
            'TF_CONFIG must be JSON such as {"cluster": {"worker": ["a:2222", "b:2222"]}, '
            '"task": {"type": "worker", "index": 0}}, with the task in the cluster. '
            f"Received: {text}"
        ) from error

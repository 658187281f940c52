"""The record of a run: a CSV file and, if asked for, TensorBoard's event files."""

import logging
from pathlib import Path

import pandas as pd
import tensorflow as tf

from skipthought_tf.storage import staged_file

logger = logging.getLogger(__name__)

_COLUMNS = [
    *("step", "seconds", "loss", "sentences_per_second"),
    *("validation_loss", "validation_perplexity"),
]


class MetricsLog:
    """Rows of measurements. Those after `last_step` belong to lost work, and are dropped."""

    def __init__(self, folder: Path, last_step: int, tensorboard: bool) -> None:
        self._path = folder / "metrics.csv"
        self._rows: dict[int, dict[str, float]] = {}
        if self._path.exists() and self._path.stat().st_size:
            try:
                stored = pd.read_csv(self._path, index_col="step", dtype=float).rename(index=int)
                self._rows = stored[stored.index <= last_step].to_dict("index")
            except ValueError:
                aside = self._path.replace(folder / f"metrics-to-step-{last_step}.csv")
                logger.warning(f"Warning: another program changed metrics.csv. It is now {aside}.")
        self._events = None
        if tensorboard:
            self._events = tf.summary.create_file_writer(str(folder / "tensorboard"))

    def record(self, step: int, **values: float) -> None:
        """Add values to a step's row."""
        self._rows.setdefault(step, {}).update(values)
        if self._events:
            with self._events.as_default(step):
                for name, value in values.items():
                    tf.summary.scalar(name, value)

    def flush(self) -> None:
        """Write everything recorded so far."""
        table = pd.DataFrame([{"step": step, **row} for step, row in self._rows.items()])
        table = table.reindex(columns=list(dict.fromkeys([*_COLUMNS, *table])))
        with staged_file(self._path) as staging:
            table.to_csv(staging, index=False, float_format="%.6g")
        if self._events:
            self._events.flush()

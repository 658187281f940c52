"""What the person who started a run sees of it."""

from skipthought_tf.progress import progress_bar
from skipthought_tf.training.budget import Progress
from skipthought_tf.training.metrics_log import MetricsLog

_STEPS_PER_ROW = 10
_BAR = "Training {percentage:3.0f}%|{bar}| {remaining} left{postfix}"


class Reporter:
    """A progress bar and the metrics log, fed one step at a time."""

    def __init__(self, log: MetricsLog, batch_size: int, progress: Progress, done: float) -> None:
        self._log, self._batch_size, self._progress = log, batch_size, progress
        self._bar = progress_bar(total=1, initial=done, bar_format=_BAR, smoothing=0.1, miniters=0)
        self._losses: list[float] = []
        self._since = progress.seconds
        self._validation = ""

    def step(self, loss: float, done: float) -> None:
        """Note a step's loss, and the share of the budget that is now spent."""
        self._losses.append(loss)
        recent = self._recent()
        self._bar.set_postfix_str(
            f"step {self._progress.step:,}, loss {recent['loss']:.3f}, "
            f"{recent['sentences_per_second']:,.0f} sentences/s{self._validation}",
            refresh=False,
        )
        self._bar.update(done - self._bar.n)
        if self._progress.step % _STEPS_PER_ROW == 0:
            self.end_row()

    def validation(self, values: dict[str, float]) -> None:
        """Note what validation measured at the current step. The bar shows the last value."""
        self._since = self._progress.seconds
        self._log.record(self._progress.step, **values)
        name = list(values)[-1]
        self._validation = f", {name.replace('_', ' ')} {values[name]:.4g}"

    def flush(self) -> None:
        """Bring the metrics file up to date."""
        self.end_row()
        self._log.flush()

    def close(self) -> None:
        """End the progress bar's line."""
        self._bar.close()

    def end_row(self) -> None:
        """Log the steps since the last row."""
        if self._losses:
            self._log.record(self._progress.step, seconds=self._progress.seconds, **self._recent())
            self._losses, self._since = [], self._progress.seconds

    def _recent(self) -> dict[str, float]:
        sentences = len(self._losses) * self._batch_size
        return {
            "loss": sum(self._losses) / len(self._losses),
            "sentences_per_second": sentences / max(self._progress.seconds - self._since, 1e-9),
        }

"""Adam, without the passes over memory that dominate a small model's step."""

from typing import Any

import keras
import tensorflow as tf

from skipthought_tf import compat
from skipthought_tf.models.gradients import Gradient


@keras.saving.register_keras_serializable("skipthought_tf")
class Adam(compat.TakesSummedGradients, keras.optimizers.Optimizer):
    """Adam (Kingma and Ba, 2015) for `Objective`, which has already summed over the replicas.

    Args:
        learning_rate: The rate at the first step.
        decay_steps: If not 0, the rate at step t is divided by `sqrt(1 + t / decay_steps)`. It
            does not depend on the run's length, so a run that is extended matches a longer one.
        lazy: Update only the rows of a table that a batch touched, moments included.
        end_step: If not 0, the rate also falls in a line from half-way there, to reach 0 at it.
    """

    beta_1, beta_2, epsilon = 0.9, 0.999, 1e-7

    def __init__(
        self,
        learning_rate: float = 0.001,
        decay_steps: int = 0,
        lazy: bool = False,
        end_step: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.decay_steps = decay_steps
        self.lazy = lazy
        self.end_step = end_step

    def build(self, variables: list[keras.Variable]) -> None:
        if not self.built:
            super().build(variables)
            self.means, self.squares = self.add_optimizer_variables(variables, ["mean", "square"])

    def update_step(self, gradient: Gradient, variable: tf.Variable, learning_rate: Any) -> None:
        index = compat.variable_index(self, variable)
        mean, square = self.means[index].value, self.squares[index].value
        variable = variable.value if isinstance(variable, keras.Variable) else variable
        done = tf.cast(self.iterations, tf.float32)
        rate = tf.cast(learning_rate, tf.float32)
        if self.decay_steps:
            rate *= tf.math.rsqrt(1 + done / self.decay_steps)
        if self.end_step:
            rate *= tf.clip_by_value(2 * (1 - done / self.end_step), 0, 1)
        power_1, power_2 = self.beta_1 ** (done + 1), self.beta_2 ** (done + 1)

        if self.lazy and isinstance(gradient, tf.IndexedSlices):
            rows, values = gradient.indices, gradient.values
            new_mean = self.beta_1 * tf.gather(mean, rows) + (1 - self.beta_1) * values
            new_square = self.beta_2 * tf.gather(square, rows) + (1 - self.beta_2) * values * values
            rate *= tf.sqrt(1 - power_2) / (1 - power_1)
            change = rate * new_mean / (tf.sqrt(new_square) + self.epsilon)
            mean.scatter_update(tf.IndexedSlices(new_mean, rows))
            square.scatter_update(tf.IndexedSlices(new_square, rows))
            variable.scatter_sub(tf.IndexedSlices(change, rows))
        else:
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle,
                m=mean.handle,
                v=square.handle,
                beta1_power=power_1,
                beta2_power=power_2,
                lr=rate,
                beta1=self.beta_1,
                beta2=self.beta_2,
                epsilon=self.epsilon,
                grad=tf.convert_to_tensor(gradient),
            )

    def get_config(self) -> dict[str, Any]:
        names = ("decay_steps", "lazy", "end_step")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

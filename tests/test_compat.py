"""Each private hook of another library does what we rely on. A test here fails if one moves."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import keras
import pytest
import tensorflow as tf

from skipthought_tf import compat

# Names of the standard library that only look private, or that it has kept for many years.
STANDARD_LIBRARY = {
    "_asdict",
    "_fields",
    "_make",
    "_replace",
    "_exit",
    "_ArgumentGroup",
    "_Unpickler",
}


def test_importing_the_module_loads_no_library():
    libraries = {"keras", "numpy", "tensorflow"}
    script = f"import sys, skipthought_tf.compat; assert not {libraries} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_op_determinism_can_be_turned_off_again():
    tf.config.experimental.enable_op_determinism()
    try:
        assert compat.is_op_determinism_enabled()
    finally:
        compat.disable_op_determinism()
    assert not compat.is_op_determinism_enabled()


@pytest.mark.parametrize("jit_compile", [False, True])
def test_a_function_knows_whether_it_is_traced_for_xla(jit_compile):
    seen = []
    trace = tf.function(lambda: seen.append(compat.is_tracing_for_xla()), jit_compile=jit_compile)
    trace.get_concrete_function()
    assert seen == [jit_compile]


def test_keras_prepares_a_model_before_its_first_step():
    class Model(compat.PreparesWithoutBatch, keras.Model):
        def prepare(self):
            self.calls = "prepared"

        def test_step(self, batch):
            self.calls += " stepped"
            return {"loss": 0.0}

    model = Model()
    model.compile(run_eagerly=True)
    model.evaluate(tf.data.Dataset.from_tensors([1.0]), verbose=0)
    assert model.calls == "prepared stepped"


def test_keras_does_not_sum_gradients_that_are_summed_already(mirrored):
    class Optimizer(compat.TakesSummedGradients, keras.optimizers.SGD):
        pass

    with mirrored.scope():
        weight, optimizer = keras.Variable(0.0), Optimizer(1.0)
        optimizer.build([weight])
    tf.function(lambda: mirrored.run(lambda: optimizer.apply([tf.constant(1.0)])))()
    assert weight.numpy() == -1


def test_keras_finds_a_variable_by_one_replicas_copy(mirrored):
    with mirrored.scope():
        weights, optimizer = [keras.Variable(0.0), keras.Variable(0.0)], keras.optimizers.SGD()
        optimizer.build(weights)
    copies = mirrored.experimental_local_results(weights[1].value)
    assert [compat.variable_index(optimizer, each) for each in (weights[0], *copies)] == [0, 1, 1]


def test_keras_lists_nested_layers_until_they_are_untracked():
    owner, cell = keras.layers.Layer(), keras.layers.GRUCell(2)
    owner.rnn = keras.layers.RNN(cell)
    assert compat.all_layers(owner) == [owner, owner.rnn, cell]
    compat.untrack(owner, owner.rnn)
    assert compat.all_layers(owner) == [owner]


def test_no_other_module_uses_a_private_api():
    """A private attribute that the package reads must be one that it defines itself."""
    package = Path(compat.__file__).parent
    files = [file for file in package.rglob("*.py") if file.name != "compat.py"]
    defined, read, imported = set(), set(), set()
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        match node:
            case ast.Attribute(attr=name, ctx=ast.Load()):
                read.add(name)
            case ast.Attribute(attr=name):
                defined.add(name)
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
                defined.add(name)
            case ast.Name(id=name, ctx=ast.Store()):
                defined.add(name)
            case ast.ImportFrom(module=module, names=names):
                imported |= {f"{module}.{each.name}" for each in names}
            case ast.Import(names=names):
                imported |= {each.name for each in names}
    private = re.compile(r"(^|.*\.)_[^_]|keras\.src\b|tensorflow\.python\b")
    foreign = set(filter(private.match, (read - defined) | imported))
    assert foreign - STANDARD_LIBRARY == set()

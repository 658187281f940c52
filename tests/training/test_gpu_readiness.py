"""What a GPU would refuse, or send back to the CPU, as TensorFlow's kernel registry tells it."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework import config as tf_config
from tensorflow.python.framework import kernels

import skipthought_tf as st
from skipthought_tf.models.presets import PRESETS
from skipthought_tf.training.cluster import Cluster
from tests.support import TINY

pytestmark = pytest.mark.skipif(
    not tf.test.is_built_with_cuda(), reason="This build of TensorFlow registers no GPU kernel."
)

# One preset of each distinct graph. The rest differ from these in size or direction only.
STEPS = [
    ("default", {}),
    ("search", {}),
    ("bi-T-skip", {}),
    ("uni-N-skip", {"softmax": "sampled", "layer_norm": True}),
    ("bi-T-skip-fast", {"bidirectional": False}),
    ("kiros-uni-skip", {}),
    ("uni-T-skip", {"softmax": "sampled", "precision": "mixed_bfloat16"}),
    ("default", {"precision": "mixed_bfloat16", "bidirectional": False}),
]
NOT_DETERMINISTIC = {"SparseTensorDenseMatMul"}


def has_gpu_kernel(node):
    def admits(constraint):
        value = node.attr[constraint.name]
        return {*value.list.type, value.type} - {0} <= set(constraint.allowed_values.list.type)

    found = kernels.get_registered_kernels_for_op(node.op).kernel
    on_gpu = [kernel for kernel in found if kernel.device_type in ("GPU", "DEFAULT")]
    return any(all(map(admits, kernel.constraint)) for kernel in on_gpu)


def nodes_of(function):
    graph = function.graph.as_graph_def()
    return [*graph.node, *(node for each in graph.library.function for node in each.node_def)]


def test_the_registry_knows_a_missing_kernel():
    table = tf.Variable([1, 2])
    nodes = nodes_of(tf.function(lambda: tf.gather(table, [0])).get_concrete_function())
    assert [node.op for node in nodes if not has_gpu_kernel(node)] == ["ResourceGather"]


def test_the_steps_cover_the_presets():
    def kinds(configs):
        return {(each.objective, each.encoder) for each in configs}

    assert kinds(PRESETS[name] for name, _ in STEPS) == kinds(PRESETS.values())


@pytest.mark.parametrize(("name", "settings"), STEPS, ids=str)
def test_every_op_of_a_step_runs_on_a_gpu(name, settings, corpus, vector_file):
    config = st.preset(name, **TINY, **settings, layout="padded")
    vocabulary = st.make_vocabulary(corpus, config)
    model = st.build_model(config, vocabulary, corpus, st.read_word_vectors(vector_file))
    model.compile(st.build_optimizer(config))
    model.optimizer.build(model.trainable_weights)
    batch = st.make_dataset(corpus, vocabulary, config).element_spec
    nodes = nodes_of(tf.function(model.train_step, autograph=False).get_concrete_function(batch))
    assert {(node.op, node.name) for node in nodes if not has_gpu_kernel(node)} == set()
    assert not NOT_DETERMINISTIC & {node.op for node in nodes}


def test_workers_sum_no_int32(monkeypatch):
    cluster, summed = Cluster(tf.distribute.get_strategy()), []
    cluster.has_peers = True
    monkeypatch.setattr(cluster, "_sum", lambda share: summed.append(share(0).dtype) or share(0))
    table = np.array([3, -4], np.int32)
    np.testing.assert_array_equal(cluster.array_from_chief(table), table, strict=True)
    assert summed == [np.int64]


def test_determinism_ends_with_training(corpus, tmp_path, monkeypatch):
    seen, fit = [], st.QuickThought.fit

    def watched(*arguments, **settings):
        seen.append(tf_config.is_op_determinism_enabled())
        return fit(*arguments, **settings)

    def stop(*arguments):
        seen.append(tf_config.is_op_determinism_enabled())
        raise InterruptedError

    monkeypatch.setattr(st.QuickThought, "fit", watched)
    monkeypatch.setattr("skipthought_tf.training.publish.bundle_of", stop)
    with pytest.raises(InterruptedError):
        st.train(corpus, tmp_path / "model", steps=1, deterministic=True, encoder="conv", **TINY)
    assert seen == [True, False]

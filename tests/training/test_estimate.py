import pytest

from skipthought_tf import SkipThoughtError, build_model, preset
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.training.estimate import check_memory, count_parameters
from tests.support import TINY


def test_parameter_counts_against_table_3():
    uni, bi = (preset(f"{kind}-T-skip-plain") for kind in ("uni", "bi"))
    assert count_parameters(uni, words=0) == 4_320_000
    assert count_parameters(uni, words=20_000) == 4_320_000 + 6_000_000 + 12_000_000
    assert count_parameters(bi, words=0) == 3_780_000  # The paper says 3.24M; see docs/models.md.


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("bi-skip", {"context": 2, "decoder_layers": 2}),
        ("uni-N-skip", {"encoder_layers": 3}),
        ("bi-T-skip", {"encoder": "conv", "encoder_layers": 2}),
        ("default", {}),
    ],
)
def test_the_derived_counts_are_those_of_the_real_model(name, settings):
    config, vocabulary = preset(name, **TINY, **settings), Vocabulary("abc")
    model = build_model(config, vocabulary)
    weights = {id(w): w for w in [*model.trainable_weights, model.encoder.embeddings]}.values()
    matrices = sum(weight.numpy().size for weight in weights if len(weight.shape) > 1)
    assert count_parameters(config, len(vocabulary)) == matrices


def test_only_a_model_too_large_for_memory_is_refused():
    check_memory(preset("bi-T-skip"), 20_000)
    with pytest.raises(SkipThoughtError, match="GB of memory"):
        check_memory(preset("bi-T-skip", encoder_units=500_000), 20_000)

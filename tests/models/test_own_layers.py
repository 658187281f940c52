"""A user's own cells, pooling and models: they run, train, save and are served as they are."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.layers.weights import assign_weights, weight_values
from skipthought_tf.models.own_encoder import without_cudnn
from tests.models import own_layers as own
from tests.models.skip_thought.test_encoder import IDS
from tests.numpy_reference import gru_states, randomise
from tests.scoring.toy_data import write_benchmarks
from tests.support import first_is_quick, run

CONFIG = st.preset("bi-T-skip", batch_size=32, max_length=8)
RUNS = st.preset("default", batch_size=32, max_length=8, run_length=8)
TEXTS = ["the cat saw the old dog .", "owl", "a griffin met the hen"]


class Holder(keras.Model):
    def __init__(self, encoder, spare):
        super().__init__()
        self.encoder, self.spare = encoder, spare

    def call(self, ids):
        return self.encoder(ids)


def small(words=10, kind=st.Encoder, **settings):
    return kind(
        words,
        embedding_dimension=3,
        **({"units": 4} if not settings.get("cell") else {}),
        **settings,
    )


def both_directions(encoder, row):
    words = encoder.embeddings.numpy()[row[row > 0]]
    forward, backward = encoder.stack[0]
    return np.hstack([gru_states(forward, words), gru_states(backward, words[::-1])[::-1]])


def ids_of(texts, vocabulary, length=8):
    rows = [vocabulary.lookup(text.split()) for text in texts]
    return keras.utils.pad_sequences(rows, length, padding="post", truncating="post")


@pytest.fixture(scope="module")
def vocabulary(corpus):
    return st.make_vocabulary(corpus, CONFIG)


@pytest.mark.parametrize("packed", [True, False])
def test_own_pooling_sees_both_directions_in_the_order_of_the_words(packed):
    encoder = randomise(small(pooling=own.Attention(), packed=packed))
    kernel, bias = encoder.pooling.score.get_weights()
    for training in (False, True):
        for row, found in zip(IDS, encoder(IDS, training=training), strict=True):
            if not row.any():
                assert not np.any(found)
                continue
            states = both_directions(encoder, row)
            weights = np.exp(states @ kernel + bias)
            np.testing.assert_allclose(found, (weights * states).sum(0) / weights.sum(), atol=1e-5)


@pytest.mark.parametrize("packed", [True, False])
def test_subclasses_of_our_layers_are_called(packed):
    encoder = randomise(small(cell=own.Halving(4), packed=packed))
    encoder.pooling = own.MaxOnly()
    assert encoder.own_layers() == ["Halving", "MaxOnly"]
    expected = both_directions(encoder, IDS[1]).max(axis=0) / 2
    np.testing.assert_allclose(encoder(IDS)[1], expected, atol=1e-5)


def test_our_own_cell_as_an_argument_keeps_the_fast_path():
    encoder = small(cell=st.GRUCell(5, "kiros", layer_norm=True), pooling=st.AverageMaxPooling())
    assert (encoder.own_layers(), encoder.dimension) == ([], 20)
    decoder = st.SkipThought(encoder, decoder_units=3).decoders[0].cells[0]
    assert (decoder.variant, decoder.layer_norm) == ("kiros", True)
    graph = tf.function(encoder).get_concrete_function(IDS).graph
    assert "Unique" in {op.type for op in graph.get_operations()}


def test_an_lstm_matches_keras_own_bidirectional_layer():
    encoder = randomise(small(cell=keras.layers.LSTMCell(4), connection="plain"))
    stock = keras.layers.Bidirectional(keras.layers.LSTM(4))
    stock.build((None, None, 3))
    stock.set_weights([weight for cell in encoder.stack[0] for weight in cell.get_weights()])
    words = encoder.embeddings.numpy()[IDS[:1, :2]]
    np.testing.assert_allclose(encoder(IDS)[0], stock(words)[0], atol=1e-5)


@pytest.mark.parametrize(
    "make_cell",
    first_is_quick(
        lambda: keras.layers.LSTMCell(4),
        lambda: keras.layers.SimpleRNNCell(4),
        lambda: keras.layers.StackedRNNCells([keras.layers.GRUCell(3), keras.layers.LSTMCell(4)]),
    ),
)
def test_own_cells_give_the_loss_and_gradients_of_keras_rnn_when_packed(make_cell):
    encoder = small(cell=make_cell())
    model = randomise(st.SkipThought(encoder, decoder_cell=own.ConditionalTanh(5, 16)))
    batch = {"ids": tf.constant(IDS), "targets": tf.constant(IDS[::-1, None], tf.int32)}

    def loss_and_gradients():
        with tf.GradientTape() as tape:
            loss = model.loss_sum(batch, True).total
        return [loss, *map(tf.convert_to_tensor, tape.gradient(loss, model.trainable_weights))]

    packed = tf.function(loss_and_gradients, autograph=False)()
    encoder.packed = False
    for found, expected in zip(packed, loss_and_gradients(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


def test_an_own_cell_is_called_on_real_words_only_and_never_on_no_rows():
    rows = []

    class Counting(keras.layers.GRUCell):
        def call(self, inputs, states, training=False):
            rows.append(inputs.shape[0])
            return super().call(inputs, states, training)

    encoder = small(cell=Counting(4), bidirectional=False)
    rows.clear()
    encoder(np.array([[3, 0, 0, 0], [0, 0, 0, 0], [4, 5, 6, 0]]))
    assert rows == [2, 1, 1]
    assert not np.any(encoder(np.zeros((2, 4), int))) and rows[3:] == [1]


def test_an_own_cell_may_compute_in_16_bits():
    encoder = randomise(small(cell=keras.layers.LSTMCell(4, dtype="mixed_bfloat16")))
    packed = tf.function(encoder, autograph=False)(IDS)
    encoder.packed = False
    np.testing.assert_allclose(packed, encoder(IDS), atol=0.02)


@pytest.mark.slow
def test_an_own_cell_compiles_with_xla():
    encoder = randomise(small(cell=keras.layers.LSTMCell(4)))
    np.testing.assert_allclose(tf.function(encoder, jit_compile=True)(IDS), encoder(IDS), atol=1e-5)


def test_the_decoder_calls_an_own_cell():
    class Same(st.ConditionalGRUCell):
        pass

    batch = {"ids": IDS, "targets": tf.constant(IDS[::-1, None], tf.int32)}
    stock = randomise(st.SkipThought(small(), decoder_units=5, decoder_depth=2))
    same = st.SkipThought(small(), decoder_cell=Same(5, 16), decoder_depth=2)
    assign_weights(same, weight_values(stock))
    assert same.generate(IDS, max_length=4) == stock.generate(IDS, max_length=4)
    losses = [float(model.loss_sum(batch, True).total) for model in (stock, same)]
    assert losses[1] == pytest.approx(losses[0], rel=1e-5)
    Same.call = lambda self, inputs, states: (0 * states[0], states)
    assert float(same.loss_sum(batch, True).total) != pytest.approx(losses[0], rel=1e-3)


def lstm_with_attention(words):
    cell = keras.layers.LSTMCell(3, dropout=0.1)
    encoder = small(words, cell=cell, pooling=own.Attention())
    return st.SkipThought(encoder, decoder_cell=own.ConditionalTanh(5, 6)), CONFIG


MODELS = {
    "lstm": lstm_with_attention,
    "subclass": lambda words: (st.QuickThought(small(words, own.AttentiveEncoder)), RUNS),
    "functional": lambda words: (st.SkipThought(own.functional(words), decoder_units=5), CONFIG),
    "dropout": lambda words: (st.QuickThought(small(words, dropout=0.1)), RUNS),
}


@pytest.mark.parametrize("case", first_is_quick(*MODELS))
def test_it_trains_on_replicas_saves_and_is_served_as_it_is(
    case, corpus, vocabulary, mirrored, tmp_path
):
    with mirrored.scope():
        model, config = MODELS[case](len(vocabulary))
        model.compile(keras.optimizers.Adam(0.01))
    before = [weight.numpy() for weight in model.trainable_weights]
    # Its last batch is part filler.
    model.fit(st.make_dataset(corpus, vocabulary, config, "validation"), verbose=0, shuffle=False)
    for weight, start in zip(model.trainable_weights, before, strict=True):
        assert np.isfinite(weight).all()
        assert (weight.numpy() != start).any() or weight.shape == (1,), weight.path

    ids = ids_of(TEXTS, vocabulary)
    expected = model.encoder(ids)
    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(
        keras.saving.load_model(tmp_path / "model.keras").encoder(ids), expected, atol=1e-6
    )
    served = st.load(st.export_encoder(model.encoder, vocabulary, tmp_path / "model"))
    np.testing.assert_allclose(served.encode(TEXTS), expected, atol=1e-5)
    assert not served.encode("").any()


@pytest.fixture(scope="module")
def swapped(corpus, vocabulary, vector_file, tmp_path_factory):
    """A preset whose pooling was replaced afterwards, and its export."""
    config = CONFIG.updated({"embedding_dimension": 8, "encoder_units": 3, "decoder_units": 3})
    model = st.build_model(config, vocabulary, corpus, st.read_word_vectors(vector_file))
    model.encoder.pooling = own.MaxOnly()
    out = tmp_path_factory.mktemp("own") / "model"
    st.export_encoder(model.backbone, vocabulary, out)
    return model, out


@pytest.mark.slow
def test_a_swapped_layer_is_served_and_scored(swapped, vocabulary, tmp_path, capsys):
    model, out = swapped
    expected = model.encoder(ids_of(TEXTS, vocabulary))
    np.testing.assert_allclose(st.load(out).encode(TEXTS), expected, atol=1e-5)
    data = write_benchmarks(tmp_path / "eval")
    assert run("evaluate", out, "--data", data, "--tasks", "trec") == 0
    assert "trec" in capsys.readouterr().out


def test_what_would_rebuild_it_is_refused(swapped, vector_file):
    out = swapped[1]
    for changes in ({"expand": vector_file}, {"format": "onnx"}, {"int8": True}, {"dimension": 2}):
        with pytest.raises(st.SkipThoughtError, match="your own MaxOnly"):
            st.export_model(out, **changes)
    assert sorted(path.name for path in out.iterdir() if path.name.isdigit()) == ["1"]


def test_a_difference_from_the_trained_object_stops_the_export(vocabulary, tmp_path):
    encoder = small(len(vocabulary))
    encoder.stack[0][1].variant = "kiros"  # Its config does not tell of this.
    with pytest.raises(st.SkipThoughtError, match="disagrees with the model that was trained"):
        st.export_encoder(encoder, vocabulary, tmp_path / "model")
    assert not (tmp_path / "model" / "1").exists()


def test_a_model_that_reads_padding_is_served_only_at_one_length(vocabulary, tmp_path):
    model = own.functional(len(vocabulary), masked=False)
    with pytest.raises(st.SkipThoughtError, match=r"change with padding.*max_length"):
        st.export_encoder(model, vocabulary, tmp_path / "model")
    served = st.load(st.export_encoder(model, vocabulary, tmp_path / "model", max_length=5))
    np.testing.assert_allclose(served.encode(TEXTS), model(ids_of(TEXTS, vocabulary, 5)), atol=1e-5)
    tokenize = tf.saved_model.load(str(served.path)).signatures["tokenize"]
    ids = tokenize(sentences=tf.constant(TEXTS))["ids"]  # "griffin" is unknown.
    np.testing.assert_array_equal(ids[:, :5], ids_of(TEXTS, vocabulary, 5))


def test_the_decoder_finds_the_word_table_or_asks_for_its_size(vocabulary, tmp_path):
    model = own.Positional(len(vocabulary))
    assert st.SkipThought(model, decoder_units=3).softmax.vocabulary_size == len(vocabulary) < 64
    with pytest.raises(st.SkipThoughtError, match=r"cannot read [\d,]+ tokens"):
        st.export_encoder(model, vocabulary, tmp_path)
    counting = keras.Sequential([keras.layers.CategoryEncoding(10), keras.layers.Dense(2)])
    with pytest.raises(st.SkipThoughtError, match="vocabulary_size"):
        st.SkipThought(counting)
    model = st.SkipThought(counting, decoder_units=3, vocabulary_size=10)
    assert (
        model.loss_sum({"ids": IDS, "targets": tf.constant(IDS[:, None], "int32")}, True).total > 0
    )


def test_an_own_model_takes_the_tokenizers_hashed_ids():
    model = st.QuickThought(own.functional(10))
    np.testing.assert_array_equal(model(np.array([[3, 23591, 0]])), model(np.array([[3, 1, 0]])))


def test_an_encoders_own_states_are_pooled():
    class Silent(st.Encoder):
        def states(self, ids, training=False):
            return 0 * super().states(ids, training)

    assert not np.any(small(kind=Silent)(IDS))


def test_a_weight_that_the_loss_does_not_reach_stays_as_it_is(corpus, vocabulary):
    encoder = small(len(vocabulary), pooling=own.Attention())
    spare = keras.layers.Dense(2)
    spare.build((None, 2))
    model = st.QuickThought(Holder(encoder, spare))
    model.compile("adam")
    before = spare.kernel.numpy(), encoder.embeddings.numpy()
    model.fit(st.make_dataset(corpus, vocabulary, RUNS).take(1), shuffle=False, verbose=0)
    assert np.array_equal(before[0], spare.kernel.numpy())
    assert not np.array_equal(before[1], encoder.embeddings.numpy())


def test_cudnn_is_off_only_inside_an_export():
    model = keras.Sequential([keras.layers.Bidirectional(keras.layers.GRU(2))])
    inner = model.layers[0].backward_layer
    with without_cudnn(model):
        assert inner.use_cudnn is False
    assert inner.use_cudnn == "auto"


class Forgetful(st.GRUCell):
    def __init__(self, units, leak=0.0, **kwargs):
        super().__init__(units, **kwargs)
        self.leak = leak


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: small(cell=Forgetful(4, leak=0.5)), "another leak"),
        (lambda: small(cell=keras.layers.LSTM(4)), "Expected an RNN cell"),
        (lambda: small(cell=keras.layers.LSTMCell), "Expected an RNN cell"),
        (lambda: st.Encoder(10, units=5, cell=st.GRUCell(4)), "units=5"),
        (lambda: small(cell=keras.layers.LSTMCell(4), layer_norm=True), "set it on the cell"),
        (lambda: small(pooling=own.Attention(), connection="plain"), "leave out `pooling`"),
        (lambda: st.SkipThought(small(), decoder_cell=keras.layers.GRUCell(4)), "size 16"),
        (lambda: st.QuickThought(keras.layers.Embedding(10, 3)), r"returns \(1, 2, 3\)"),
        (lambda: st.QuickThought("encoder"), "Expected a keras.Model"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()

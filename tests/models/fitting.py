from skipthought_tf import build_model, make_dataset, make_vocabulary
from skipthought_tf.layers.weights import assign_weights, weight_values
from tests.numpy_reference import randomise


def fitted(config, corpus, strategy, optimizer, start=None):
    """The weights before and after one pass over the validation split."""
    vocabulary = make_vocabulary(corpus, config)
    with strategy.scope():
        model = build_model(config, vocabulary, corpus if config.encoder == "stems" else None)
        model.compile(optimizer(config), jit_compile=config.xla)
    assert model.jit_compile == config.xla
    if start:
        assign_weights(model, start)
    else:
        randomise(model)
    before = weight_values(model)
    # The last batch is part filler, so the replicas' shares differ in size.
    batches = make_dataset(corpus, vocabulary, config, "validation")
    model.fit(batches, verbose=0, shuffle=False)
    return before, weight_values(model)

"""The papers' equations in plain NumPy, one sentence and one word at a time."""

import numpy as np

from skipthought_tf.layers.weights import named_weights


def randomise(layer, seed=0):
    """Large weights and non-zero biases, so that a misplaced term shows."""
    random = np.random.default_rng(seed)
    for weight in named_weights(layer).values():
        if "int" not in weight.dtype:
            weight.assign(random.normal(0, 0.5, weight.shape))
    return layer


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gru_states(cell, inputs, z=None):
    w = {weight.name: weight.numpy().astype(float) for weight in cell.weights}

    def times(x, name):
        product = x @ w[f"{name}_kernel"]
        if not cell.layer_norm:
            return product
        standard = (product - product.mean()) / np.sqrt(product.var() + 1e-5)
        bias = w["recurrent_bias"] if name == "candidate_recurrent" else 0
        return w[f"{name}_gain"] * standard + bias

    h, states = np.zeros(cell.units), []
    for x in inputs:
        gates = times(x, "gate") + times(h, "gate_recurrent") + w["gate_bias"]
        candidate = times(x, "candidate") + w["candidate_bias"]
        if z is not None:
            gates += times(z, "gate_condition")
            candidate += times(z, "candidate_condition")
        m, r = np.split(sigmoid(gates), 2)
        if cell.variant == "tang":
            h = (1 - m) * h + m * np.tanh(candidate + times(r * h, "candidate_recurrent"))
        else:
            h = m * h + (1 - m) * np.tanh(candidate + r * times(h, "candidate_recurrent"))
        states.append(h)
    return np.array(states)


def convolve(layer, inputs):
    kernel, bias = layer.get_weights()
    padded = np.pad(inputs, [(1, 1), (0, 0)])
    return np.tanh(
        [sum(padded[t + k] @ kernel[k] for k in range(3)) for t in range(len(inputs))] + bias
    )


def sentence_vector(encoder, ids):
    ids = [i for i in ids if i]
    if not ids:
        return np.zeros(encoder.dimension)
    states = encoder.embeddings.numpy()[ids]
    for cells in encoder.stack:
        if encoder.kind == "conv":
            states = convolve(cells[0], states)
            continue
        directions = [gru_states(cells[0], states)]
        final = [directions[0][-1]]
        if encoder.bidirectional:
            directions.append(gru_states(cells[1], states[::-1])[::-1])
            final.append(directions[1][0])
        states = np.hstack(directions)
    if encoder.connection == "plain":
        return np.concatenate(final)
    return np.concatenate([states.mean(axis=0), states.max(axis=0)])


def log_softmax(logits):
    return logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True))


def decoder_log_probabilities(model, decoder, z, words):
    table = model.encoder.embeddings.numpy()
    states = np.vstack([np.zeros(table.shape[1]), table[words[:-1]]])
    for cell in decoder.cells:
        states = gru_states(cell, states, z)
    return log_softmax(states @ model.softmax.kernel.numpy().T + model.softmax.bias.numpy())

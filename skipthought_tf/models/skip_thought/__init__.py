"""Skip-thought (Kiros et al., 2015) and its trimmed form (Tang et al., 2017).

Start at `SkipThought.loss_sum` in `model.py`, which is the whole forward pass. In the order of
Tang et al.'s "Trimming and Improving Skip-thought Vectors":

| Paper                                  | Used in          | Equations in                    |
|----------------------------------------|------------------|---------------------------------|
| Embeddings and GRU (2.1, Table 1)      | `Encoder.states` | `layers/cells.py`               |
| Average+max connection (2.3)           | `Encoder.call`   | `layers/average_max_pooling.py` |
| Conditional GRU (2.1, Table 1)         | `Decoder`        | `layers/cells.py`               |
| Log-likelihood (2.2, equations 1 to 2) | `SkipThought`    | `model.py`                      |

`batches.py` pairs each sentence with its neighbours, and `build.py` sets the initial weights
(2.4). Vocabulary expansion is `map_words` in `models/expansion.py`. `trainers/reference.py`, in the
repository, is the same model in one page of plain Keras.

With the built-in cells, `Encoder.call` and `Decoder.teacher_force` take a fast branch that runs the
same `gru_step`. To change how a sentence is read, subclass the cell or override `Encoder.states`.
"""

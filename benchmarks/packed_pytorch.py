"""bi-T-skip in PyTorch with packed sequences.

python benchmarks/packed_pytorch.py BATCHES.npz
"""

import json
import sys

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence
from workload import BATCH_SIZE, DECODER_UNITS, EMBEDDING, ENCODER_UNITS, WORDS, rate

_TRAINING_BATCHES = 6


class Trimmed(nn.Module):
    """No product is spent on padding here either."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Embedding(WORDS, EMBEDDING)
        self.encoder = nn.GRU(EMBEDDING, ENCODER_UNITS, bidirectional=True)
        self.decoder = nn.GRU(EMBEDDING + 4 * ENCODER_UNITS, DECODER_UNITS)
        self.output = nn.Linear(DECODER_UNITS, WORDS)

    def encode(self, ids: torch.Tensor) -> torch.Tensor:
        mask = (ids > 0)[:, :, None]
        packed = self.encoder(_pack(self.embedding(ids), ids))[0]
        states = pad_packed_sequence(packed, batch_first=True, total_length=ids.shape[1])[0]
        return torch.cat([states.sum(1) / mask.sum(1), states.masked_fill(~mask, -2).amax(1)], 1)

    def forward(self, ids: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        vectors = self.encode(ids)[:, None].expand(-1, targets.shape[1], -1)
        previous = self.embedding(nn.functional.pad(targets[:, :-1], (1, 0)))
        states = self.decoder(_pack(torch.cat([previous, vectors], 2), targets))[0]
        return nn.functional.cross_entropy(self.output(states.data), _pack(targets, targets).data)


def _pack(values: torch.Tensor, ids: torch.Tensor) -> PackedSequence:
    return pack_padded_sequence(values, (ids > 0).sum(1), batch_first=True, enforce_sorted=False)


def measure_trimmed(path: str) -> dict[str, float]:
    data = np.load(path)
    ids, targets = (torch.from_numpy(data[name]).long() for name in ("ids", "targets"))
    model = Trimmed()
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def train(step: int) -> None:
        optimizer.zero_grad()
        model(ids[step], targets[step]).backward()
        nn.utils.clip_grad_value_(model.parameters(), 1.0)
        optimizer.step()

    training = rate(train, range(_TRAINING_BATCHES), BATCH_SIZE)
    with torch.inference_mode():
        return {"train": training, "encode": rate(model.encode, list(ids), BATCH_SIZE)}


if __name__ == "__main__":
    print(json.dumps(measure_trimmed(sys.argv[1])))

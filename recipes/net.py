"""A small network that learns a board's length, in NumPy alone. See docs/attempts.md.

python recipes/net.py DATASET  trains on its split `train`, and writes net.npz.
`--model recipes.net:distance` then reads that file.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

import solver

WEIGHTS = "net.npz"
HIDDEN, EPOCHS, BATCH, RATE = (256, 64), 20, 256, 0.003


def features(boards):
    """One input for each square and each thing that it may hold."""
    return np.eye(4, 3, dtype=np.float32)[boards].reshape(len(boards), -1)


def activations(parameters, inputs):
    """The inputs, and then each layer's outputs."""
    layers = [inputs]
    for at in range(0, len(parameters), 2):
        sums = layers[-1] @ parameters[at] + parameters[at + 1]
        layers.append(np.maximum(sums, 0) if at + 2 < len(parameters) else sums)
    return layers


def gradients(parameters, inputs, lengths):
    """Of the mean squared error."""
    *layers, outputs = activations(parameters, inputs)
    error, found = (outputs - lengths[:, None]) / len(lengths), []
    for layer, weights in zip(layers[::-1], parameters[-2::-2], strict=True):
        found = [layer.T @ error, error.sum(axis=0), *found]
        error = (error @ weights.T) * (layer > 0)
    return found


def train(inputs, lengths):
    """By Adam, at a rate that falls to 0."""
    random, sizes = np.random.default_rng(0), [inputs.shape[1], *HIDDEN, 1]
    parameters = []
    for wide, narrow in pairwise(sizes):
        weights = random.normal(0, (2 / wide) ** 0.5, (wide, narrow))
        parameters += [weights.astype(np.float32), np.zeros(narrow, np.float32)]
    means, squares = ([np.zeros_like(each) for each in parameters] for _ in range(2))
    for epoch in range(EPOCHS):
        for rows in np.array_split(random.permutation(len(inputs)), len(inputs) // BATCH + 1):
            for at, gradient in enumerate(gradients(parameters, inputs[rows], lengths[rows])):
                means[at] += 0.1 * (gradient - means[at])
                squares[at] += 0.01 * (gradient**2 - squares[at])
                parameters[at] -= (
                    RATE * (1 - epoch / EPOCHS) * means[at] / (squares[at] + 1e-12) ** 0.5
                )
    return parameters


def distance(goal):
    parameters = list(np.load(WEIGHTS).values())
    return lambda boards: activations(parameters, features(boards))[-1]


if __name__ == "__main__":
    rows = pq.read_table(sorted(Path(sys.argv[1], "data").glob("train-*.parquet")))
    inputs = features(solver.encode(rows["board"], rows["goal"][0].as_py()))
    lengths = rows["length"].to_numpy().astype(np.float32)
    np.savez(WEIGHTS, *(parameters := train(inputs, lengths)))
    error = np.abs(activations(parameters, inputs)[-1][:, 0] - lengths).mean()
    print(f"Trained on {len(rows):,} boards, to a mean error of {error:.2f} moves.")

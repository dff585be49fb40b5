"""The list of programs, and the source of their inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


class Draw:
    """Repeatable random inputs, as NumPy arrays."""

    def __init__(self, seed):
        self._rng = np.random.default_rng(seed)

    def normal(self, *shape, scale=1.0):
        return self._rng.normal(0, scale, shape).astype(np.float32)

    def uniform(self, *shape, low=0.0, high=1.0):
        return self._rng.uniform(low, high, shape).astype(np.float32)

    def indices(self, *shape, below):
        return self._rng.integers(below, size=shape, dtype=np.int32)

    def layer(self, outputs, *inputs):
        """Weights with the outputs first, as PyTorch keeps them, scaled so that activations keep their size."""
        return self.normal(outputs, *inputs, scale=math.prod(inputs) ** -0.5)


@dataclass(frozen=True)
class Program:
    build: Callable[[Draw], tuple[Callable, tuple]]
    tolerance: float
    devices: int


PROGRAMS: dict[str, Program] = {}


def benchmark(tolerance=1e-4, devices=1):
    """Registers a function that takes a Draw and returns the function to time and its arguments.

    A result may differ from XLA:CPU's by `tolerance` times its largest magnitude. Integers must be equal.
    """

    def register(build):
        PROGRAMS[build.__name__] = Program(build, tolerance, devices)
        return build

    return register

"""The programs that `make bench` times. They are ordinary JAX, written with no thought for either platform."""

from programs import data, inference, language, science, sharded, small, vision
from programs.registry import PROGRAMS

__all__ = ["PROGRAMS", "data", "inference", "language", "science", "sharded", "small", "vision"]

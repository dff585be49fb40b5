"""Berth is JAX's default platform in these tests, with XLA:CPU beside it as the reference."""

import os

os.environ["JAX_PLATFORMS"] = "berth,cpu"
os.environ.pop("BERTH_CPU_DEVICES", None)

"""Helpers that several test files share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import jax
import numpy as np


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def run_on(platform, function, *arguments):
    """The results as NumPy arrays, after checking that they were computed where they should be."""
    device = jax.devices(platform)[0]
    with jax.default_device(device):
        results = function(*jax.device_put(arguments, device))
    assert all(leaf.devices() == {device} for leaf in jax.tree.leaves(results))
    return jax.tree.map(np.array, results)


def assert_same_as_xla(function, *arguments, tolerance=1e-5):
    def compare(actual, expected):
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, strict=True)

    jax.tree.map(compare, run_on("berth", function, *arguments), run_on("cpu", function, *arguments))


def run_process(command, environment=None, **options):
    """A variable of `environment` that is None is unset."""
    variables = {name: value for name, value in (os.environ | (environment or {})).items() if value is not None}
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=False, timeout=300, **options)


def run_python(source, **environment):
    """For what is decided once in a process: platforms, devices and JAX's version."""
    return run_process([sys.executable, "-c", textwrap.dedent(source)], {"JAX_PLATFORMS": "berth"} | environment)


def run_berth(*arguments, launcher=(), **options):
    """Runs the `berth` command that was installed beside this Python, under a program such as taskset if given."""
    return run_process([*launcher, Path(sys.executable).with_name("berth"), *map(str, arguments)], **options)


def assert_succeeded(process):
    assert process.returncode == 0, process.stderr

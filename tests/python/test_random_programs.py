"""Optimised, unoptimised and XLA:CPU must agree exactly. RANDOM_PROGRAMS=FIRST:END chooses other seeds."""

import os

import jax
import numpy as np
import pytest

from random_programs import make_program
from support import run_on

SEEDS = range(*map(int, os.environ.get("RANDOM_PROGRAMS", "0:120").split(":")))


@pytest.mark.filterwarnings("ignore:Some donated buffers were not usable")
@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(seed):
    function, arguments = make_program(seed)
    variants = {
        "optimised": jax.jit(function),
        "donating": jax.jit(function, donate_argnums=range(len(arguments))),
        "unoptimised": jax.jit(function, compiler_options={"berth_optimize": False}),
    }
    with jax.enable_x64():
        expected = run_on("cpu", jax.jit(function), *(argument.copy() for argument in arguments))
        for name, variant in variants.items():
            actual = run_on("berth", variant, *(argument.copy() for argument in arguments))
            for got, wanted in zip(actual, expected, strict=True):
                np.testing.assert_array_equal(got, wanted, strict=True, err_msg=name)
    jax.clear_caches()

"""Each example that uses a library prints the same numbers on Berth as on XLA:CPU."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples" / "libraries"


def printed_numbers(example, platform):
    environment = os.environ | {"JAX_PLATFORMS": platform}
    command = [sys.executable, EXAMPLES / f"{example}.py"]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False, timeout=600)
    assert process.returncode == 0, process.stderr
    numbers = [float(number) for number in re.findall(r"-?\d[\d.]*(?:e[-+]\d+)?", process.stdout)]
    assert numbers
    return numbers


@pytest.mark.parametrize(
    ("example", "tolerance"),
    [
        ("flax_training", {"rtol": 1e-3}),
        ("keras_fit", {"rtol": 1e-3, "atol": 1e-4}),
        ("diffrax_ode", {"rtol": 1e-3}),
        # Rounding sends the two chains different ways. This is several times the sampling error of their means.
        ("numpyro_nuts", {"rtol": 0, "atol": 4e-3}),
        ("gpt2_greedy", {"rtol": 0}),
        # The example itself compares `berth run` with PyTorch and with JAX's platform.
        ("pytorch_export", {"rtol": 0}),
    ],
)
def test_example_agrees_with_xla(example, tolerance):
    np.testing.assert_allclose(printed_numbers(example, "berth"), printed_numbers(example, "cpu"), **tolerance)

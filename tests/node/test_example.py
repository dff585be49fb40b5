"""The README's example, which uses both halves."""

import shutil
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from machine import run

EXAMPLE = Path(__file__).parents[2] / "examples/pod"


def test_a_model_runs_on_one_core_with_weights_larger_than_its_memory(machine):
    folder = shutil.copytree(EXAMPLE, machine.folder / "example", ignore=shutil.ignore_patterns("files"))
    run(sys.executable, folder / "export_model.py")
    output = machine.berth("up", folder / "pod.yaml", "--state-dir", machine.state).output
    assert output == "Usable cores  1 (affinity 1, cpuset 1)\nThe results agree.\n"
    weights = load_file(folder / "files/weights.safetensors")
    expected = np.tanh(weights["embedding"][np.load(folder / "files/tokens.npy")] @ weights["output"])
    for name in ["from-volume.npy", "from-device.npy"]:
        np.testing.assert_allclose(np.load(folder / "files" / name), expected, atol=1e-4)

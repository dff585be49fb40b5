"""Exports a PyTorch model to StableHLO with torchax, runs it with `berth run`, and checks the result."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torchax.export import exported_program_to_stablehlo

import berth

torch.manual_seed(0)
model = nn.Sequential(
    *(nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.Hardswish(), nn.MaxPool2d(2), nn.Flatten()),
    *(nn.Linear(8 * 8 * 8, 32), nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 4), nn.Softmax(dim=1)),
).eval()
images = torch.randn(2, 3, 16, 16)
weights, exported = exported_program_to_stablehlo(torch.export.export(model, (images,)))

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "model.mlir").write_text(exported.mlir_module())
    # The module leaves out the arguments that it does not use.
    arguments = [*weights, images.numpy()]
    inputs = [folder / f"input{i}.npy" for i in exported.module_kept_var_idx]
    for i, path in zip(exported.module_kept_var_idx, inputs, strict=True):
        np.save(path, arguments[i])
    command = [berth.command_path(), "run", "model.mlir", "--input", *inputs, "--output", "result.npz"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    (result,) = np.load(folder / "result.npz").values()

np.testing.assert_allclose(result, model(images).detach().numpy(), rtol=1e-4)
(through_jax,) = exported.call(weights, ([images.numpy()],))
np.testing.assert_allclose(result, through_jax, rtol=1e-4)
print("probabilities:", *result.ravel())

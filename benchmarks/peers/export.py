"""Exports one pretrained PyTorch model for each runtime, with its weights inside, and saves PyTorch's answer.

Usage: export.py NAME FOLDER
"""

import sys
from pathlib import Path

# PyTorch goes first, because conda-forge's build needs its own newer libstdc++.
import torch

# isort: split
import iree.compiler
import jax
import numpy as np
import transformers
from torchax.export import exported_program_to_jax

TOKENS = 128
IREE_OPTIONS = [
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
    "--iree-llvmcpu-enable-ukernels=all",
    "--iree-llvmcpu-stack-allocation-limit=262144",
    # Its matrix products are several times quicker than its convolutions.
    "--iree-global-opt-use-im2col-for-convs",
]


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x)[0]


def load(name):
    """The model and an input with a batch of 1."""
    torch.manual_seed(0)
    tokens = torch.randint(1000, 20000, (1, TOKENS), dtype=torch.int32)
    if name == "distilgpt2":
        return transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", use_cache=False), tokens
    if name == "all-MiniLM-L6-v2":
        return transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2"), tokens
    return transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50"), torch.randn(1, 3, 224, 224)


def export(name, folder):
    model, x = load(name)
    model = FirstOutput(model).eval().requires_grad_(False)
    folder.mkdir(parents=True, exist_ok=True)
    np.save(folder / "input.npy", x.numpy())

    program = torch.export.export(model, (x,))
    torch.onnx.export(program, f=folder / "model.onnx", verbose=False)

    weights, function = exported_program_to_jax(program)
    weights = jax.tree.map(np.asarray, weights)
    exported = jax.export.export(jax.jit(lambda x: function(weights, (x,))[0]))(x.numpy())
    (folder / "model.mlirbc").write_bytes(exported.mlir_module_serialized)

    iree.compiler.compile_file(
        str(folder / "model.mlirbc"),
        input_type="stablehlo",
        target_backends=["llvm-cpu"],
        extra_args=IREE_OPTIONS,
        output_file=str(folder / "model.vmfb"),
    )
    # Written last, since it marks the folder as complete.
    np.save(folder / "expected.npy", model(x).numpy())


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))

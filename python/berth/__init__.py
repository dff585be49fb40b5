"""Berth runs exported models on NumPy arrays, and JAX programs when it is selected with `JAX_PLATFORMS=berth`.

model = berth.load("saved_model")
outputs = model(images=images)
"""

import importlib
from typing import TYPE_CHECKING

from berth._paths import command_path, library_path, plugin_path

# The rest needs NumPy, which the `berth` command should not wait for.
if TYPE_CHECKING:
    from berth._calls import Cancellation
    from berth._library import Error
    from berth._models import Model, Signature, TensorSpec, load
    from berth._ops import run_op
    from berth._tensors import Tensor, devices, from_dlpack
else:
    _MODULES = {
        "_calls": ("Cancellation",),
        "_library": ("Error",),
        "_models": ("Model", "Signature", "TensorSpec", "load"),
        "_ops": ("run_op",),
        "_tensors": ("Tensor", "devices", "from_dlpack"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"berth.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'berth' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Cancellation",
    "Error",
    "Model",
    "Signature",
    "Tensor",
    "TensorSpec",
    "command_path",
    "devices",
    "from_dlpack",
    "library_path",
    "load",
    "plugin_path",
    "run_op",
]

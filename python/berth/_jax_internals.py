"""Every use that Berth makes of JAX's private API."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from jax._src import distributed, xla_bridge
from jax._src.interpreters import mlir
from jax._src.lax import lax
from jaxlib import xla_client

# JAX's default platform is the one with the highest priority, and its own CPU platform has 0.
_PRIORITY = -100


def register_platform(name: str, make_client: Callable[[], Any]) -> None:
    """Unlike JAX's own register_plugin, this loads no library until the platform is opened."""
    xla_bridge.register_backend_factory(name, make_client, priority=_PRIORITY, fail_quietly=True)


def open_client(name: str, library: Path) -> object:
    if not xla_client.pjrt_plugin_loaded(name):
        xla_client.load_pjrt_plugin_dynamically(name, str(library))
        xla_client.initialize_pjrt_plugin(name)
        # For a platform that is not on this list, JAX drops donate_argnums with a warning.
        mlir._platforms_with_donation.append(name)
        _lower_without_fma(name)
    return xla_client.make_c_api_client(name, {}, None)


def _lower_without_fma(platform: str) -> None:
    """Newer JAX emits stablehlo.fma, which it then cannot convert to the version of StableHLO that Berth asks for."""

    def refuse_fma(*_: object) -> NoReturn:
        raise NotImplementedError(
            "Berth does not support jax.lax.fma\n  advice: Use jax.lax.fmuladd, which may round the product first."
        )

    if hasattr(lax, "fmuladd_p"):
        multiply_add = mlir.lower_fun(lambda a, b, c: lax.add(lax.mul(a, b), c), multiple_results=False)
        mlir.register_lowering(lax.fmuladd_p, multiply_add, platform=platform)
    if hasattr(lax, "fma_p"):
        mlir.register_lowering(lax.fma_p, refuse_fma, platform=platform)


def process_count() -> int:
    return distributed.global_state.num_processes or 1

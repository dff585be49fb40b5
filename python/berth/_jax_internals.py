"""Every use that Berth makes of JAX's private API."""

import functools
import os
import socket
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import jax.interpreters.mlir
from jax._src import array, callback, checkify, debugging, distributed, mesh, sharding_impls, typing, xla_bridge
from jax._src.interpreters import mlir
from jax._src.lax import lax, linalg
from jax._src.lax.control_flow import conditionals
from jax._src.lib import _profiler
from jaxlib import _jax, xla_client

from berth import _dlpack, _host_functions

# JAX's default platform is the one with the highest priority, and its own CPU platform has 0.
_PRIORITY = -100


def register_platform(name: str, make_client: Callable[[], Any]) -> None:
    """Unlike JAX's own register_plugin, this loads no library until the platform is opened."""
    xla_bridge.register_backend_factory(name, make_client, priority=_PRIORITY, fail_quietly=True)


def open_client(name: str, library: Path) -> object:
    if not xla_client.pjrt_plugin_loaded(name):
        _profiler.register_plugin_profiler(xla_client.load_pjrt_plugin_dynamically(name, str(library)))
        xla_client.initialize_pjrt_plugin(name)
        # For a platform that is not on this list, JAX drops donate_argnums with a warning.
        mlir._platforms_with_donation.append(name)
        _lower_without_fma(name)
        _take_branches_for_cpu(name)
        _lower_to_lapack(name)
        _lower_callbacks(name)
        _share_ffi_handlers(name)
        _support_dlpack(name)
    _stand_in_for_cpu(name)
    job = distributed.global_state
    if job.client is None or job.num_processes == 1:
        return xla_client.make_c_api_client(name, {}, None)
    options: dict[str, Any] = {
        "node_id": job.process_id,
        "num_nodes": job.num_processes,
        "address": os.environ.get("BERTH_ADDRESS") or _address_towards(str(job.coordinator_address)),
    }
    return xla_client.make_c_api_client(name, options, job.client)


def _address_towards(coordinator: str) -> str:
    """This machine's address on the way to the coordinator. Connecting a datagram socket sends nothing."""
    host, _, port = coordinator.rpartition(":")
    family, kind, _, _, address = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(address)
        return str(probe.getsockname()[0])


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


def _take_branches_for_cpu(platform: str) -> None:
    """Where lax.platform_dependent has no branch for Berth and no default, it takes the one for cpu."""

    def with_berth(branches: Sequence[Sequence[str] | None]) -> tuple[Sequence[str] | None, ...]:
        if any(names is None or platform in names for names in branches):
            return tuple(branches)
        return tuple((*names, platform) if names and "cpu" in names else names for names in branches)

    def lower_index(ctx: mlir.LoweringRuleContext, *, platforms: Any) -> Any:
        return conditionals._platform_index_lowering(ctx, platforms=with_berth(platforms))  # type: ignore[arg-type]

    def lower_cond(ctx: mlir.LoweringRuleContext, *operands: Any, **parameters: Any) -> Any:
        if parameters.get("branches_platforms"):
            parameters["branches_platforms"] = with_berth(parameters["branches_platforms"])
        return conditionals._cond_lowering(ctx, *operands, **parameters)

    mlir.register_lowering(conditionals.platform_index_p, lower_index, platform=platform)
    mlir.register_lowering(conditionals.cond_p, lower_cond, platform=platform)


def _stand_in_for_cpu(platform: str) -> None:
    """Callbacks, DLPack and many libraries keep host values on a cpu device. Without XLA:CPU, that is Berth's."""

    class Backends(dict[str, Any]):
        def get(self, name: str, default: Any = None) -> Any:
            return super().get(platform if name == "cpu" and name not in self else name, default)

    xla_bridge._backends = Backends(xla_bridge._backends)


def _call_without_mesh(function: Callable[..., Any], *arguments: object) -> Any:
    """A callback may run on the thread that called the program, whose mesh is not that of the callback's arrays."""
    with (
        jax.sharding.use_abstract_mesh(mesh.empty_abstract_mesh),
        sharding_impls._internal_use_concrete_mesh(mesh.empty_concrete_mesh),
    ):
        return function(*arguments)


def _lower_callbacks(platform: str) -> None:
    _host_functions.register_callbacks()
    emit_elsewhere = callback.emit_python_callback

    def emit(
        ctx: mlir.LoweringRuleContext,
        callback: Callable[..., Any],
        token: Any,
        operands: Sequence[Any],
        operand_avals: Sequence[Any],
        result_avals: Sequence[Any],
        **options: Any,
    ) -> Any:
        module = ctx.module_context
        if tuple(module.platforms) != (platform,):
            return emit_elsewhere(ctx, callback, token, operands, operand_avals, result_avals, **options)
        host_callback = _host_functions.Callback(partial(_call_without_mesh, callback), operand_avals, result_avals)
        # The executable holds these, and nothing else does.
        module.add_host_callback(host_callback)
        call = mlir.custom_call(
            _host_functions.CALLBACK_TARGET,
            result_types=[mlir.aval_to_ir_type(module, aval) for aval in result_avals],
            operands=operands,
            has_side_effect=options["has_side_effect"],
            backend_config={"id": mlir.i64_attr(host_callback.id)},
        )
        if (sharding := options.get("sharding")) is not None:
            mlir.set_sharding(module, call, sharding)
        # Berth runs effects in program order, so the token need not pass through the call.
        return call.results, token, host_callback

    for module in (callback, jax.interpreters.mlir):
        vars(module)["emit_python_callback"] = emit
    mlir.register_lowering(debugging.debug_callback_p, debugging.debug_callback_lowering, platform=platform)
    mlir.register_lowering(debugging.debug_print_p, debugging.debug_print_lowering_rule, platform=platform)
    mlir.register_lowering(checkify.check_p, checkify.check_lowering_rule, platform=platform)


def _share_ffi_handlers(platform: str) -> None:
    """Berth gets the handlers that were or will be registered for it, and also those for the platform cpu."""
    ffi_version = 1  # Version 0 is XLA's older, untyped convention.
    register_with_xla = xla_client.register_custom_call_target

    def register_with_berth(name: str, handler: object, _platform: str, api_version: int, _traits: object) -> None:
        if api_version == ffi_version:
            _host_functions.register_ffi_handler(name, handler)

    @functools.wraps(register_with_xla)
    def register(name: str, fn: object, platform: str = "cpu", api_version: int = 0, *rest: Any, **named: Any) -> None:
        register_with_xla(name, fn, platform, api_version, *rest, **named)
        if platform in ("cpu", "Host"):
            register_with_berth(name, fn, platform, api_version, None)

    # Handlers wait in this list until XLA:CPU opens, which it may never do, and then move to its registry.
    for name, handler, api_version, traits in xla_client._custom_callback.get("Host", []):
        register_with_berth(name, handler, "cpu", api_version, traits)
    for name, stages in xla_client.custom_call_targets("Host").items():
        if isinstance(stages, dict):
            _host_functions.register_ffi_handler(name, stages)
    vars(xla_client)["register_custom_call_target"] = register
    xla_client.register_custom_call_handler(platform, register_with_berth)  # type: ignore[arg-type]


def _support_dlpack(platform: str) -> None:
    def override(name: str, method: Callable[..., object]) -> None:
        original = getattr(array.ArrayImpl, name)

        @functools.wraps(original)
        def choose(self: Any, **options: Any) -> object:
            is_ours = [device.platform for device in self.sharding.device_set] == [platform]
            return (method if is_ours else original)(self, **options)

        setattr(array.ArrayImpl, name, choose)

    override("__dlpack__", _dlpack.export)
    override("__dlpack_device__", lambda _: (typing.DLDeviceType.kDLCPU, 0))

    to_array: Any = _jax.dlpack_managed_tensor_to_buffer

    def take(capsule: object, device: Any, stream: object, copy: bool | None = None, *rest: object) -> object:
        if device.platform != platform:
            return to_array(capsule, device, stream, copy, *rest)
        return _dlpack.take(capsule, copy, lambda: to_array(capsule, device, stream, False, *rest))

    vars(_jax)["dlpack_managed_tensor_to_buffer"] = take


def _lower_to_lapack(platform: str) -> None:
    """Borrows the rules that emit calls of LAPACK for the CPU. Berth implements those calls itself."""
    cpu_rules = mlir._platform_specific_lowerings["cpu"]
    for primitive in (
        *(linalg.eig_p, linalg.eigh_p, linalg.hessenberg_p, linalg.schur_p, linalg.svd_p, linalg.tridiagonal_p),
        *(linalg.geqp3_p, linalg.geqrf_p, linalg.householder_product_p, linalg.ormqr_p),
        *(linalg.lu_p, linalg.tridiagonal_solve_p),
    ):
        mlir.register_lowering(primitive, cpu_rules[primitive].rule, platform=platform)
    # The CPU spells this one out as a loop of scatters, and the GPUs make one call.
    in_one_call = partial(linalg._lu_pivots_to_permutation_gpu_lowering, target_name_prefix="berth")
    mlir.register_lowering(linalg.lu_pivots_to_permutation_p, in_one_call, platform=platform)

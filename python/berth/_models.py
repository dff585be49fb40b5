"""Loading and calling models."""

import ctypes
import dataclasses
import os
import warnings
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from berth._calls import Cancellation, run
from berth._library import Handle, ModelOptions, Spec, fetch, lib, read_error, to_bytes, to_text
from berth._tensors import SupportsDLPack, device_name, find_device, numpy_dtype, to_tensor

Input: TypeAlias = ArrayLike | SupportsDLPack
Outputs: TypeAlias = dict[str, NDArray[Any]]


@dataclasses.dataclass(frozen=True)
class TensorSpec:
    """An input or an output. `shape` is None if any rank will do, and holds None for a size that may vary."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...] | None

    def __str__(self) -> str:
        return f"{self.name}: {self.dtype}{'[...]' if self.shape is None else list(self.shape)}"


def _read_spec(spec: Spec) -> TensorSpec:
    shape = None if spec.rank < 0 else tuple(None if size < 0 else size for size in spec.shape[: spec.rank])
    return TensorSpec(to_text(spec.name), numpy_dtype(spec.dtype), shape)


def _with_type(value: Input, dtype: np.dtype[Any]) -> Input:
    """Python's numbers have no width, so they take the model's, unless that would turn a float into an integer."""
    if type(value) not in (bool, int, float, complex, list, tuple):
        return value
    given = np.asarray(value)
    # ml_dtypes gives its floats the kind "V".
    narrower_kinds = {"b": "b", "i": "biu", "u": "biu", "c": "biufc"}.get(dtype.kind, "biuf")
    return np.asarray(value, dtype) if given.dtype.kind in narrower_kinds or given.size == 0 else given


class Signature:
    """One way to call a model. Any number of threads may call it at once."""

    def __init__(self, pointer: int, model: Handle, threads: int | None) -> None:
        self._pointer = pointer
        self._model = model
        self._threads = threads
        self.name: str = to_text(lib.berth_signature_name(pointer))
        self.inputs: tuple[TensorSpec, ...] = self._specs(lib.berth_signature_input_count, lib.berth_signature_input)
        self.outputs: tuple[TensorSpec, ...] = self._specs(lib.berth_signature_output_count, lib.berth_signature_output)

    def __call__(self, /, *inputs: Input, **named_inputs: Input) -> Outputs:
        """Takes the inputs in order or by name, and returns the outputs by name."""
        return self._run(inputs, named_inputs, None)

    def run(
        self, inputs: Sequence[Input] | Mapping[str, Input], *, cancellation: Cancellation | None = None
    ) -> Outputs:
        """A call that another thread can stop."""
        if isinstance(inputs, Mapping):
            return self._run((), inputs, cancellation)
        if not isinstance(inputs, Sequence):
            raise TypeError(f"the inputs must be a list or a dictionary, got {type(inputs).__name__}")
        return self._run(inputs, {}, cancellation)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, specs)) for specs in (self.inputs, self.outputs))
        return f"<berth.{type(self).__name__} {self.name}({inputs}) -> ({outputs})>"

    def _specs(self, count: Any, at: Any) -> tuple[TensorSpec, ...]:
        return tuple(_read_spec(at(self._pointer, index).contents) for index in range(count(self._pointer)))

    def _run(self, ordered: Sequence[Input], named: Mapping[str, Input], cancellation: Cancellation | None) -> Outputs:
        tensors = []
        for spec, value in zip(self.inputs, self._arrange(ordered, named), strict=True):
            try:
                tensors.append(to_tensor(_with_type(value, spec.dtype), self._threads))
            except Exception as error:
                error.add_note(f"  in the input {spec.name} of {self.name}")
                raise
        results = run(lib.berth_signature_run, self._pointer, tensors, len(self.outputs), cancellation)
        return {spec.name: result.numpy() for spec, result in zip(self.outputs, results, strict=True)}

    def _arrange(self, ordered: Sequence[Input], named: Mapping[str, Input]) -> list[Input]:
        rest = [spec.name for spec in self.inputs[len(ordered) :]]
        if len(ordered) > len(self.inputs):
            fault = f"takes {len(self.inputs)} inputs, got {len(ordered)}"
        elif unexpected := named.keys() - rest:
            name = min(unexpected)
            is_repeated = any(spec.name == name for spec in self.inputs)
            fault = f"got the input {name} twice" if is_repeated else f"has no input named {name}"
        elif missing := [name for name in rest if name not in named]:
            fault = f"needs the inputs {', '.join(missing)}"
        else:
            return [*ordered, *(named[name] for name in rest)]
        # A signature that Berth cannot run may lack some inputs, such as strings. This raises the real reason.
        fetch(lib.berth_model_find_signature, self._model, to_bytes(self.name))
        names = ", ".join(spec.name for spec in self.inputs)
        raise TypeError(f"{self.name} {fault}\n  advice: Pass one array for each of: {names}.")


class Model(Signature):
    """A loaded model. Calling it calls its default signature; `signatures` has them all, by name."""

    def __init__(self, handle: Handle, threads: int | None) -> None:
        super().__init__(fetch(lib.berth_model_find_signature, handle, None), handle, threads)
        pointers = (lib.berth_model_signature(handle, i) for i in range(lib.berth_model_signature_count(handle)))
        signatures = (Signature(pointer, handle, threads) for pointer in pointers)
        self.signatures: Mapping[str, Signature] = MappingProxyType({each.name: each for each in signatures})
        self.device: str = device_name(lib.berth_model_device(handle))


def load(
    path: str | os.PathLike[str],
    *,
    device: str | None = None,
    threads: int | None = None,
    signature: str | None = None,
    log_folder: str | os.PathLike[str] | None = None,
    flush_subnormals: bool = False,
) -> Model:
    """Loads a SavedModel's folder, a frozen graph, a `jax.export` file, or StableHLO text or bytecode.

    Args:
        path: The folder or file.
        device: One of `berth.devices()`, for all of the model. By default its own placement is followed.
        threads: How many threads compute. By default, one for each core that the process may use.
        signature: The one that calling the model calls. By default "serving_default", or else the first by name.
        log_folder: Where the model's summaries go, as event files for TensorBoard.
        flush_subnormals: Treats subnormal floats as zero, which on many cores is quicker where they occur.
    """
    options = ModelOptions(
        ctypes.sizeof(ModelOptions),
        None if signature is None else to_bytes(signature),
        None if log_folder is None else to_bytes(log_folder),
        flush_subnormals,
        device is None,
    )
    pointer = fetch(lib.berth_model_load, find_device(device or "cpu:0", threads), to_bytes(path), options)
    handle = Handle(pointer, lib.berth_model_destroy)
    for index in range(lib.berth_model_warning_count(handle)):
        warnings.warn(str(read_error(lib.berth_model_warning(handle, index))), stacklevel=2)
    return Model(handle, threads)

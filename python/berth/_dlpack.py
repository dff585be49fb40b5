"""The parts of DLPack that jaxlib does only for its own platforms."""

from collections.abc import Callable

import jax
import numpy as np

from berth import _capsules


def export(
    array: jax.Array,
    *,
    stream: None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> object:
    """`array.__dlpack__`. The consumer shares the array's memory, which stays valid even if the array is deleted."""
    view = np.asarray(array)
    is_versioned = max_version is not None and max_version >= (1, 0)
    if not is_versioned:
        view = _capsules.as_writable(view)
    return _capsules.export(view, stream=stream, max_version=max_version, dl_device=dl_device, copy=copy)


def take(capsule: object, copy: bool | None, make_view: Callable[[], jax.Array]) -> jax.Array:
    """Applies `copy` to `make_view`, which shares the capsule's memory if it can and otherwise copies it."""
    tensor = _capsules.tensor_in(capsule)
    address = tensor.data + tensor.byte_offset
    array = make_view()
    is_shared = array.size == 0 or array.unsafe_buffer_pointer() == address
    if copy is False and not is_shared:
        raise ValueError(
            "importing this array requires a copy, and copy=False: Berth shares only memory that is row-major\n"
            "  advice: Pass copy=None."
        )
    return array.copy() if copy and is_shared else array

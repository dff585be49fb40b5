"""What a call of a model and a call of an op have in common."""

import ctypes
import signal
import threading
from collections.abc import Sequence
from typing import Any, cast

from berth._library import Handle, check, fetch, lib
from berth._tensors import Tensor


class Cancellation:
    """Calls that were given this raise an `Error` with the code "CANCELLED" soon after `cancel`, as do later ones."""

    __slots__ = ("_handle",)

    def __init__(self) -> None:
        self._handle = Handle(fetch(lib.berth_cancellation_create), lib.berth_cancellation_destroy)

    def cancel(self) -> None:
        """Any thread may call this."""
        lib.berth_cancellation_cancel(self._handle)


def _interrupt_would_raise() -> bool:
    """A program with its own handler may want the call to finish."""
    is_main_thread = threading.get_ident() == threading.main_thread().ident
    return is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler


def run(
    function: Any, callee: object, inputs: Sequence[Tensor], output_count: int, cancellation: Cancellation | None
) -> list[Tensor]:
    """Calls berth_signature_run or berth_op_run, so that Ctrl-C stops it."""
    given = (ctypes.c_void_p * len(inputs))(*[tensor._handle._as_parameter_ for tensor in inputs])
    filled = (ctypes.c_void_p * output_count)()
    stop = (cancellation or Cancellation())._handle
    is_interruptible = _interrupt_would_raise()
    try:
        if is_interruptible:
            lib.berth_cancel_on_interrupt(stop)
        check(function(callee, given, len(inputs), filled, output_count, stop))
    finally:
        if is_interruptible:
            lib.berth_cancel_on_interrupt(None)
    return [Tensor(pointer) for pointer in cast("Sequence[int]", filled)]

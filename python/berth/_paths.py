"""Where the compiled parts of Berth are."""

import importlib.util
from pathlib import Path


def _native_folder() -> Path:
    """A wheel installs this folder. For a checkout, `make` links it to the build folder, so a rebuild takes effect."""
    spec = importlib.util.find_spec("_berth_native")
    if spec is None or not spec.submodule_search_locations:
        raise RuntimeError(
            "the compiled parts of Berth are missing\n  advice: Reinstall berth-runtime or, in a checkout, run `make`."
        )
    return Path(spec.submodule_search_locations[0])


def plugin_path() -> Path:
    """The PJRT plugin, a shared library that any PJRT client can load."""
    return _native_folder() / "lib" / "libberth_pjrt.so"


def command_path() -> Path:
    """The `berth` program, which needs no Python."""
    return _native_folder() / "bin" / "berth"


def library_path() -> Path:
    """The shared library with the C API."""
    return _native_folder() / "lib" / "libberth.so"

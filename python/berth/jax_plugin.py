"""Makes `berth` a platform of JAX. JAX finds this module through its `jax_plugins` entry point."""

import re
import warnings

import jax

from berth._paths import plugin_path

PLATFORM = "berth"
OLDEST_JAX = (0, 10, 2)
NEWEST_TESTED_JAX = (0, 12)


def initialize() -> None:
    """Called by every JAX process before it opens its platforms, whether or not it will use Berth."""
    try:
        from berth import _jax_internals  # noqa: PLC0415

        _jax_internals.register_platform(PLATFORM, _open_client)
    except (ImportError, AttributeError, TypeError) as error:
        if _is_selected():
            raise _unsupported_jax(f"its internals are not as Berth expects ({error})") from error


def _open_client() -> object:
    """JAX reports a failure here only to those who asked for Berth."""
    from berth import _jax_internals  # noqa: PLC0415

    version = tuple(int(number) for number in re.findall(r"\d+", jax.__version__)[:3])
    if version < OLDEST_JAX:
        raise _unsupported_jax("it is too old")
    if version[:2] > NEWEST_TESTED_JAX and _is_selected():
        warnings.warn(
            f"Berth has not been tested with JAX {jax.__version__}\n  advice: If anything fails, {_install_advice()}",
            stacklevel=2,
        )
    return _jax_internals.open_client(PLATFORM, plugin_path())


def _is_selected() -> bool:
    return PLATFORM in (jax.config.values["jax_platforms"] or "").split(",")


def _install_advice() -> str:
    oldest = ".".join(map(str, OLDEST_JAX))
    major, minor = NEWEST_TESTED_JAX
    return f'upgrade berth-runtime or run: pip install "jax>={oldest},<{major}.{minor + 1}"'


def _unsupported_jax(reason: str) -> RuntimeError:
    return RuntimeError(f"Berth does not support JAX {jax.__version__}: {reason}\n  advice: Either {_install_advice()}")

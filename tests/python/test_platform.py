"""Selecting Berth, and its devices."""

import jax
import jax.numpy as jnp
import pytest

import berth
from support import assert_succeeded, run_on, run_process, run_python


def test_installing_does_not_change_the_default_platform():
    process = run_python(
        "import jax; print(jax.default_backend(), jax.numpy.ones(1).device.platform, jax.devices('berth')[0].platform)",
        JAX_PLATFORMS=None,
    )
    assert (process.stdout, process.stderr) == ("cpu cpu berth\n", "")


def test_nothing_is_loaded_when_another_platform_is_selected():
    process = run_python(
        "import jax; jax.devices(); print('libberth' in open('/proc/self/maps').read())", JAX_PLATFORMS="cpu"
    )
    assert process.stdout == "False\n"


def test_berth_alone_runs_a_program_without_warnings():
    process = run_python("import jax; print(jax.default_backend(), jax.grad(lambda x: x * x)(3.0))")
    assert (process.stdout, process.stderr) == ("berth 6.0\n", "")


def test_berth_can_be_selected_from_python():
    process = run_python(
        "import jax; jax.config.update('jax_platforms', 'berth'); print(jax.default_backend())", JAX_PLATFORMS=None
    )
    assert process.stdout == "berth\n"


@pytest.mark.parametrize(
    "change",
    ["jax.__version__ = '0.4.30'", "del jax._src.xla_bridge.register_backend_factory"],
    ids=["old", "other internals"],
)
def test_unsupported_jax_is_reported_only_to_those_who_select_berth(change):
    source = f"import jax; {change}; print(jax.default_backend())"
    selected = run_python(source)
    assert selected.returncode == 1
    assert "Berth does not support JAX" in selected.stderr
    assert 'pip install "jax>=' in selected.stderr

    unselected = run_python(source, JAX_PLATFORMS=None)
    assert (unselected.stdout, unselected.stderr) == ("cpu\n", "")


def test_untested_jax_runs_with_a_warning():
    process = run_python("import jax; jax.__version__ = '9.0.0'; print(jax.default_backend())")
    assert process.stdout == "berth\n"
    assert "has not been tested with JAX 9.0.0" in process.stderr


def test_bad_device_count_is_explained():
    process = run_python("import jax; jax.devices()", BERTH_CPU_DEVICES="many")
    assert process.returncode == 1
    assert "BERTH_CPU_DEVICES must be a whole number" in process.stderr


def test_programs_run_on_the_device_that_holds_their_arguments():
    source = """
        import jax, numpy as np

        devices = jax.devices()
        assert [device.id for device in devices] == list(range(130))
        x = jax.device_put(np.arange(4), devices[0])
        for device in (devices[1], devices[129], devices[0]):
            x = jax.jit(lambda x: 2 * x)(jax.device_put(x, device))
            assert x.devices() == {device}
        assert x.tolist() == [0, 8, 16, 24]

        rows = jax.NamedSharding(jax.make_mesh((2,), ("rows",), devices=devices[:2]), jax.P("rows"))
        sharded = jax.device_put(np.arange(4), rows)
        assert sharded.tolist() == [0, 1, 2, 3]
        assert (sharded + 1).tolist() == [1, 2, 3, 4]
    """
    # An id above 127 takes two bytes in the compile options.
    assert_succeeded(run_python(source, BERTH_CPU_DEVICES="130"))


def test_plugin_exports_only_its_entry_points():
    symbols = run_process(["nm", "--dynamic", "--defined-only", "--just-symbols", berth.plugin_path()])
    assert symbols.stdout.split() == ["BerthRegisterCallbacks", "BerthRegisterFfiHandler", "GetPjrtApi"]


@pytest.mark.parametrize("path", [berth.command_path(), berth.plugin_path()], ids=["command", "plugin"])
def test_links_no_framework(path):
    libraries = [line.split()[0].lower() for line in run_process(["ldd", path]).stdout.splitlines()]
    symbols = run_process(["nm", "--demangle", path]).stdout
    assert "libc.so.6" in libraries
    for framework in ("python", "xla", "llvm", "mlir", "tensorflow"):
        assert not [library for library in libraries if framework in library]
        assert f" {framework}::" not in symbols


def test_platform_dependent_falls_back_on_the_branch_for_cpu():
    def choose(x):
        return [
            jax.lax.platform_dependent(x, tpu=jnp.cos, cpu=jnp.negative),
            jax.lax.platform_dependent(x, cpu=jnp.cos, default=jnp.negative),
            jax.lax.platform_dependent(x, cpu=jnp.cos, berth=jnp.negative),
        ]

    assert run_on("berth", jax.jit(choose), 2.0) == [-2, -2, -2]

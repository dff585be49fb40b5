"""The `berth` command, run in a scratch folder on files that JAX, NumPy and safetensors wrote."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import berth
from support import assert_succeeded, normal, run_berth, run_on

X, WEIGHT, BIAS = normal(4, 3), normal(3, 3, seed=1), normal(3, seed=2)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(function, *arguments):
    Path("model").write_bytes(jax.export.export(jax.jit(function), platforms=["cpu"])(*arguments).serialize())


def dense(params, x):
    return jnp.tanh(x @ params["layer"]["weight"] + params["layer"]["bias"])


@pytest.fixture
def dense_model():
    """Writes the model and its inputs, which JAX orders as bias, weight, x, and returns the right result."""
    export(dense, {"layer": {"weight": WEIGHT, "bias": BIAS}}, X)
    for name, array in {"bias": BIAS, "weight": WEIGHT, "x": X}.items():
        np.save(name, array)
    return np.tanh(X @ WEIGHT + BIAS)


DENSE_INPUTS = ("bias.npy", "weight.npy", "x.npy")


def run_model(*inputs, options=()):
    assert_succeeded(run_berth("run", "model", "--input", *inputs, "--output", "out.npz", *options))
    with np.load("out.npz") as results:
        return dict(results)


def assert_run_fails(*arguments, saying, **options):
    files_before = set(Path().iterdir())
    process = run_berth("run", *arguments, "--output", "out.npz", **options)
    assert process.returncode == 1, process.stderr
    assert re.fullmatch(r"berth: .+\n  advice: .+\n", process.stderr), process.stderr
    assert re.search(saying, process.stderr), process.stderr
    assert set(Path().iterdir()) == files_before


def transformer(params, tokens):
    x = params["embedding"][tokens]
    for block in params["blocks"]:
        query, key, value = jnp.einsum("btw,pwhf->pbthf", jax.nn.standardize(x), block["attention"])
        x += jax.nn.dot_product_attention(query, key, value, is_causal=True).reshape(x.shape)
        x += jax.nn.gelu(jax.nn.standardize(x) @ block["up"]) @ block["down"]
    return jax.nn.log_softmax(x @ params["embedding"].T)


def test_exported_transformer_gives_the_numbers_of_jax():
    shapes = {"attention": (3, 32, 4, 8), "up": (32, 80), "down": (80, 32)}
    blocks = [{name: 0.1 * normal(*shape, seed=seed) for name, shape in shapes.items()} for seed in (1, 2)]
    params = {"embedding": 0.5 * normal(50, 32), "blocks": blocks}
    tokens = np.arange(34, dtype=np.int32).reshape(2, 17) * 7 % 50
    export(transformer, params, tokens)
    weights = {f"blocks.{i}.{name}": array for i, block in enumerate(blocks) for name, array in block.items()}
    safetensors.numpy.save_file(weights | {"embedding": params["embedding"]}, "weights.safetensors")
    np.save("tokens", tokens)

    results = run_model("weights.safetensors", "tokens.npy")
    assert list(results) == ["arr_0"]
    np.testing.assert_allclose(results["arr_0"], run_on("cpu", jax.jit(transformer), params, tokens), atol=1e-4)


@pytest.mark.parametrize("form", ["text", "bytecode"])
def test_model_as_stablehlo(dense_model, form):
    exported = jax.export.deserialize(bytearray(Path("model").read_bytes()))
    Path("model").write_bytes(exported.mlir_module().encode() if form == "text" else exported.mlir_module_serialized)
    np.testing.assert_allclose(run_model(*DENSE_INPUTS)["arr_0"], dense_model, atol=1e-5)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "names",
    [
        ("x", "params['layer']['weight']", "params['layer']['bias']"),
        ("x", "params.layer.weight", "layer/bias"),
        ("arr_2", "arr_1", "arr_0"),
    ],
)
def test_inputs_by_name(dense_model, save, names):
    save("inputs.npz", **dict(zip(names, (X, WEIGHT, BIAS), strict=True)), unused=np.zeros(2))
    np.testing.assert_allclose(run_model("inputs.npz")["arr_0"], dense_model, atol=1e-5)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_input_in_column_major_order_and_big_endian(dense_model, version):
    with Path("x.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(X.astype(">f4")), version)
    np.testing.assert_allclose(run_model(*DENSE_INPUTS)["arr_0"], dense_model, atol=1e-5)


def test_input_from_a_pipe(dense_model):
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb") as pipe:
        pipe.write(Path("x.npy").read_bytes())
    with os.fdopen(reader) as pipe:
        assert_succeeded(run_berth("run", "model", "-i", *DENSE_INPUTS[:2], "/dev/stdin", "-o", "y.npy", stdin=pipe))
    np.testing.assert_allclose(np.load("y.npy"), dense_model, atol=1e-5)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.int4])
def test_types_that_numpy_saves_as_bare_bytes(dtype):
    x = np.array([1, -2, 3]).astype(dtype)
    export(lambda x: (x[::-1], x.astype(np.float32)), x)
    np.save("x", x)
    results = run_model("x.npy")
    np.testing.assert_array_equal(results["arr_0"].view(dtype), x[::-1])
    assert results["arr_1"].tolist() == [1, -2, 3]


def test_unused_argument_keeps_its_place():
    export(lambda unused, x: -x, BIAS, X)
    np.save("unused", BIAS)
    np.save("x", X)
    np.testing.assert_array_equal(run_model("unused.npy", "x.npy")["arr_0"], -X)


@pytest.mark.parametrize("rows", [1, 5])
def test_inputs_fix_unknown_dimensions(rows):
    export(lambda x: jnp.sum(x * x, axis=1), jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 3"), np.float32))
    np.save("x", normal(rows, 3))
    np.testing.assert_allclose(run_model("x.npy")["arr_0"], np.sum(normal(rows, 3) ** 2, axis=1), rtol=1e-5)
    assert "tensor<?x3xf32>" in run_berth("inspect", "model").stdout


def test_results_are_named_after_their_dictionary_keys():
    export(lambda x: {"sign": x > 0, "range": {"top": x.max()}}, X)
    np.save("x", X)
    assert_succeeded(run_berth("run", "model", "--input", "x.npy", "--output", "out.safetensors"))
    for results in (run_model("x.npy"), safetensors.numpy.load_file("out.safetensors")):
        assert set(results) == {"sign", "range.top"}
        np.testing.assert_array_equal(results["sign"], X > 0, strict=True)
        np.testing.assert_array_equal(results["range.top"], X.max(), strict=True)


def test_trace_names_kernels_after_their_source_lines(dense_model):
    run_model(*DENSE_INPUTS, options=["--trace", "trace.json"])
    kernels = [event for event in json.loads(Path("trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    assert any(f"test_command.py:{dense.__code__.co_firstlineno + 1}" in kernel["name"] for kernel in kernels)


def test_inspect_shows_signature_kernels_and_memory(dense_model):
    report = run_berth("inspect", "model").stdout
    for expected in (r"x +tensor<4x3xf32>", r"arr_0 +tensor<4x3xf32>", r"test_command\.py:\d+", r"arguments +96 B"):
        assert re.search(expected, report), report


def test_bench_makes_up_the_inputs_not_given(dense_model):
    process = run_berth("bench", "model", "--input", "bias.npy", "--seconds", "0")
    assert re.search(r"(?s)compile .* ms.*first run .* ms.*steady .* ms.*median of 3 runs", process.stdout), process


def test_devices_follow_the_affinity_and_the_requested_count():
    on_one_cpu = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    report = json.loads(
        run_berth("devices", "--json", launcher=on_one_cpu, environment={"BERTH_CPU_DEVICES": "3"}).stdout
    )
    assert [device["name"] for device in report["devices"]] == ["cpu:0", "cpu:1", "cpu:2"]
    assert report["cpu"]["usable_cores"] == 1
    assert "/job:localhost/replica:0/task:0/device:CPU:0" in run_berth("devices").stdout


@pytest.mark.parametrize("count", ["0", "-2", "1.5", "two", "99999999999"])
def test_bad_device_count(count):
    assert_run_fails("model", environment={"BERTH_CPU_DEVICES": count}, saying=f'BERTH_CPU_DEVICES.*"{count}"')


@pytest.mark.parametrize("name", ["cpu:1", "/job:localhost/replica:0/task:0/device:CPU:1"])
def test_device_by_name(dense_model, name):
    assert "on cpu:1" in run_berth("inspect", "model", "--device", name, environment={"BERTH_CPU_DEVICES": "2"}).stdout
    assert_run_fails("model", "--device", name, saying="no device named.*\n.*Choose from cpu:0")


@pytest.mark.parametrize(
    "arguments", [[], ["launch"], ["run"], ["run", "model"], ["devices", "--yaml"], ["bench", "m", "--seconds", "x"]]
)
def test_wrong_usage(arguments):
    process = run_berth(*arguments)
    assert process.returncode == 2
    assert "--help" in process.stderr


@pytest.mark.parametrize(
    ("array", "saying"),
    [(X.T, r"expected tensor<4x3xf32>, got tensor<3x4xf32>"), (X.astype(float), r"f64>\n.*astype\(np.float32\)")],
    ids=["shape", "type"],
)
def test_input_that_does_not_fit(dense_model, array, saying):
    np.save("x", array)
    assert_run_fails("model", "--input", *DENSE_INPUTS, saying=rf"x.npy: argument 2 \(x\).*{saying}")


def test_missing_surplus_and_repeated_inputs(dense_model):
    np.savez("named.npz", x=X, wieght=WEIGHT)
    assert_run_fails("model", "--input", "named.npz", "bias.npy", saying=r"no input for .*weight.*\n.*named wieght")
    assert_run_fails("model", "--input", *DENSE_INPUTS, "x.npy", saying="no argument left")
    assert_run_fails("model", "--input", "named.npz", "named.npz", saying="given twice")
    assert_run_fails("model", "--input", "absent.npy", saying="absent.npy: ENOENT")


def test_ambiguous_name():
    export(lambda first, second: first["w"] - second["w"], {"w": X}, {"w": X})
    np.savez("named.npz", w=X)
    assert_run_fails("model", "--input", "named.npz", saying="fits both")


@pytest.mark.parametrize("name", ["model", "x.npy"])
def test_truncated_file(dense_model, name):
    os.truncate(name, Path(name).stat().st_size * 3 // 4)
    assert_run_fails("model", "--input", *DENSE_INPUTS, saying=name)


def write_text_model(result_type, op):
    Path("model").write_text(f"func.func @main() -> {result_type} {{\n  %0 = {op}\n  return %0 : {result_type}\n}}\n")


def test_unsupported_op():
    write_text_model("tensor<f32>", "stablehlo.custom_call @no_such_kernel() : () -> tensor<f32>")
    assert_run_fails("model", saying="model:2.*no_such_kernel")


def test_allocation_that_cannot_be_met():
    huge = "tensor<8388608x8388608xf32>"
    write_text_model(huge, f"stablehlo.iota dim = 0 : {huge}")
    assert_run_fails("model", saying="bytes|memory")


def test_failed_write_leaves_the_previous_output(dense_model):
    Path("out.npz").write_text("previous")
    assert_run_fails("model", "--input", *DENSE_INPUTS, launcher=["prlimit", "--fsize=100"], saying="out.npz: EFBIG")
    assert Path("out.npz").read_text() == "previous"


def test_failed_trace_leaves_no_output(dense_model):
    assert_run_fails("model", "--input", *DENSE_INPUTS, "--trace", "absent/trace.json", saying="ENOENT")


def catches_interrupts(process):
    caught = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    return int(caught, 16) >> (signal.SIGINT - 1) & 1


# A positive number keeps the loop going. With a negative one, the output is begun and the trace waits for a reader.
@pytest.mark.parametrize("start", [2, -2], ids=["computing", "writing"])
def test_ctrl_c_ends_a_run_and_leaves_nothing_behind(start):
    export(lambda x: jax.lax.while_loop(lambda x: x > 0, jnp.sqrt, x), np.float32(1))
    np.save("x.npy", np.float32(start))
    os.mkfifo("trace")
    before = set(Path().iterdir())
    run = [berth.command_path(), "run", "model", "-i", "x.npy", "-o", "out.npz", "--trace", "trace"]
    process = subprocess.Popen(["env", "--default-signal=INT", *run], stderr=subprocess.PIPE)
    deadline = time.monotonic() + 60
    try:
        while not catches_interrupts(process) or (start < 0 and set(Path().iterdir()) == before):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.01)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b""
    finally:
        process.kill()
    assert process.returncode == -signal.SIGINT
    assert set(Path().iterdir()) == before

"""`berth.load` and calls of models."""

import copy
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import berth
from support import assert_succeeded, normal, run_on, run_python

CLASSIFIER = Path(__file__).parents[2] / "examples" / "classifier.mlir"


def load(folder, function, *specs, **options):
    path = folder / "model.jax"
    path.write_bytes(jax.export.export(jax.jit(function), platforms=["cpu"])(*specs).serialize())
    return berth.load(path, **options)


def predict(weights, x):
    return {"logits": x @ weights, "best": jnp.argmax(x @ weights, axis=1)}


@pytest.fixture
def model(tmp_path):
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 4"), np.float32)
    return load(tmp_path, predict, normal(4, 3), rows)


@pytest.fixture
def endless(tmp_path):
    """Never ends for a positive argument."""
    return load(tmp_path, lambda x: jax.lax.while_loop(lambda x: x > 0, jnp.sqrt, x), np.float32(1))


def test_a_model_describes_itself(model):
    assert model.inputs == (
        berth.TensorSpec("weights", np.dtype(np.float32), (4, 3)),
        berth.TensorSpec("x", np.dtype(np.float32), (None, 4)),
    )
    assert [spec.name for spec in model.outputs] == ["best", "logits"]
    assert list(model.signatures) == ["main"]
    assert model.device == berth.devices()[0] == "cpu:0"
    assert "x: float32[None, 4]" in repr(model)


@pytest.mark.parametrize("batch", [1, 7])
def test_inputs_go_by_position_or_by_name(model, batch):
    weights, x = normal(4, 3), normal(batch, 4, seed=1)
    expected = run_on("cpu", predict, weights, x)
    main = model.signatures["main"]
    for outputs in (
        model(weights, x),
        model(weights, x=x),
        main.run({"x": x, "weights": weights}),
        main.run([weights, x]),
    ):
        assert outputs.keys() == expected.keys()
        np.testing.assert_array_equal(outputs["best"], expected["best"], strict=True)
        np.testing.assert_allclose(outputs["logits"], expected["logits"], atol=1e-5, strict=True)


def read_only(x):
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


def misaligned(x):
    return np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def big_endian(x):
    return x.astype(">f4")


def strided(x):
    return x.repeat(2, axis=1)[:, ::2]


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, big_endian, strided, read_only, misaligned, np.ndarray.tolist, jnp.asarray, berth.from_dlpack],
)
def test_every_form_of_an_array_gives_the_same_result(model, form):
    weights, x = normal(4, 3), normal(5, 4, seed=1)
    np.testing.assert_array_equal(model(weights, form(x))["logits"], model(weights, x)["logits"], strict=True)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16, jnp.bfloat16, jnp.float8_e5m2, jnp.int4, np.complex64])
def test_every_kind_of_element_goes_in_and_out(tmp_path, dtype):
    x = np.array([0, 1, 3]).astype(dtype)
    (reversed_x,) = load(tmp_path, jnp.flip, x)(x).values()
    np.testing.assert_array_equal(reversed_x, x[::-1], strict=True)


def test_python_numbers_take_the_models_type_unless_that_loses_something(tmp_path):
    negate = load(tmp_path, jnp.negative, np.int8(0))
    np.testing.assert_array_equal(negate(3)["arr_0"], np.int8(-3), strict=True)
    with pytest.raises(berth.Error, match="expected tensor<i8>, got tensor<f64>"):
        negate(1.5)
    with pytest.raises(OverflowError):
        negate(300)


def test_wrong_calls_say_what_the_model_wants(model):
    weights, x = normal(4, 3), normal(2, 4)
    with pytest.raises(TypeError, match=r"needs the inputs x\n.*weights, x"):
        model(weights)
    with pytest.raises(TypeError, match="no input named y"):
        model(weights, y=x)
    with pytest.raises(TypeError, match="got the input weights twice"):
        model(weights, weights=weights)
    with pytest.raises(TypeError, match="takes 2 inputs, got 3"):
        model(weights, x, x)
    with pytest.raises(TypeError, match="a list or a dictionary"):
        model.run(x)
    with pytest.raises(TypeError, match=r"(?s)no element type <U1.*in the input x"):
        model(weights, np.array(["a"]))
    with pytest.raises(berth.Error, match=r"\(x\).*expected tensor<\?x4xf32>, got tensor<2x4xf64>") as failure:
        model(weights, x.astype(np.float64))
    assert failure.value.code == "INVALID_ARGUMENT"
    with pytest.raises(TypeError, match="pickled"):
        copy.deepcopy(model.signatures["main"])


def test_wrong_loads_name_the_cause(tmp_path):
    with pytest.raises(berth.Error, match=r"absent.*ENOENT") as failure:
        berth.load(tmp_path / "absent")
    assert failure.value.code == "NOT_FOUND"
    with pytest.raises(berth.Error, match="no device named gpu:0"):
        berth.load(CLASSIFIER, device="gpu:0")
    with pytest.raises(berth.Error, match="no signature named train"):
        berth.load(CLASSIFIER, signature="train")
    with pytest.raises(ValueError, match="at least 1"):
        berth.load(CLASSIFIER, threads=0)
    with pytest.raises(ValueError, match="null character"):
        berth.load(f"{CLASSIFIER}\0.txt")


def test_outputs_are_writable_and_outlive_the_model():
    x = normal(100_000, 4)
    probabilities = berth.load(CLASSIFIER)(x)["probabilities"]
    gc.collect()
    berth.load(CLASSIFIER)(-x)["probabilities"].fill(0)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)


def test_threads_call_one_model_at_once(model):
    weights = normal(4, 3)
    batches = [normal(1 + seed % 5, 4, seed=seed) for seed in range(100)]
    with ThreadPoolExecutor(4) as pool:
        for x, outputs in zip(batches, pool.map(lambda x: model(weights, x), batches), strict=True):
            np.testing.assert_allclose(outputs["logits"], x @ weights, atol=1e-5)


def test_another_thread_cancels_a_call(endless):
    cancellation = berth.Cancellation()
    threading.Timer(0.02, cancellation.cancel).start()
    with pytest.raises(berth.Error) as failure:
        endless.run([2.0], cancellation=cancellation)
    assert failure.value.code == "CANCELLED"
    assert endless(-2.0)["arr_0"] == -2


def test_ctrl_c_stops_a_call(endless, tmp_path):
    process = run_python(f"""
        import os, signal, threading
        import berth

        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = berth.load({str(tmp_path / "model.jax")!r})
        try:
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            model(2.0)
        except KeyboardInterrupt:
            print(model(-2.0)["arr_0"])
    """)
    assert_succeeded(process)
    assert process.stdout == "-2.0\n"


def test_it_needs_no_jax_and_starts_only_the_threads_asked_for():
    process = run_python(f"""
        import pathlib, sys
        sys.modules["jax"] = sys.modules["jaxlib"] = None
        import berth
        assert "numpy" not in sys.modules
        import numpy as np

        def workers():
            return len(list(pathlib.Path("/proc/self/task").iterdir()))

        before = workers()
        for threads, added in ((1, 0), (3, 2)):
            outputs = berth.load({str(CLASSIFIER)!r}, threads=threads)(np.zeros((100_000, 4), np.float32))
            np.testing.assert_allclose(outputs["probabilities"], 1 / 3)
            assert workers() - before == added
    """)
    assert_succeeded(process)


def test_a_forked_process_can_go_on_calling():
    process = run_python(f"""
        import os, sys
        import berth, numpy as np

        model = berth.load({str(CLASSIFIER)!r}, threads=2)
        x = np.zeros((100_000, 4), np.float32)
        model(x)
        child = os.fork()
        np.testing.assert_allclose(model(x)["probabilities"], 1 / 3)
        sys.exit(child and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """)
    assert_succeeded(process)

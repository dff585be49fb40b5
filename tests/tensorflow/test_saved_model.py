"""What a SavedModel holds besides ops: signatures, checkpoints, devices, summaries and embedded StableHLO."""

import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tensorflow as tf
from jax.experimental import jax2tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorflow.compiler.tf2xla.python import xla
from tensorflow.compiler.xla import xla_data_pb2
from tensorflow.core.framework.attr_value_pb2 import AttrValue

from harness import assert_close, assert_runs_alike, assert_same, berth, export, failure, named, normal, run, try_run

X = normal(4, 3)
INPUTS = named([X])
DATA = Path("model/variables/variables.data-00000-of-00001")
INDEX = Path("model/variables/variables.index")


@pytest.fixture
def dense():
    # The flag comes first in the checkpoint, and leaves the weights unaligned.
    tracked = {"a_flag": tf.Variable(True), "weights": tf.Variable(normal(3, 9000))}
    return export(lambda x: x @ tracked["weights"], X, tracked=tracked, open_axes=[0])


def test_a_model_is_named_by_its_folder_or_its_file(dense):
    assert_runs_alike(dense, normal(7, 3), folder="model/")
    assert_runs_alike(dense, normal(0, 3), folder="model/saved_model.pb")


def test_inspect_and_bench_take_a_folder(dense):
    assert "tensor<?x9000xf32>" in berth("inspect", "model").stdout
    np.save("x.npy", X)
    assert "Kernels on cpu:0" in berth("inspect", "model", "--input", "x.npy").stdout
    assert "steady" in berth("bench", "model", "--input", "x.npy", "--seconds", 0).stdout


def test_inputs_must_fit_the_signature(dense):
    assert "expected tensor<?x3xf32>, got tensor<4x2xf32>" in failure("model", named([normal(4, 2)]))
    assert "astype(np.float32)" in failure("model", named([X.astype(np.float64)]))


def test_an_input_of_unknown_rank_takes_any():
    tf.saved_model.save(
        tf.Module(), "model", tf.function(tf.math.negative, input_signature=[tf.TensorSpec(None, name="x")])
    )
    for x in (X, X[0, 0]):
        assert_close(run("model", {"x": x}), {"output_0": -x}, 0)


def test_each_signature_is_accepted_or_refused_by_itself():
    def signature(function, dtype):
        return tf.function(lambda x: {"y": function(x)}).get_concrete_function(tf.TensorSpec([None, 3], dtype, "x0"))

    signatures = {
        "serving_default": signature(tf.strings.to_number, tf.string),
        "twice": signature(lambda x: 2 * x, tf.float32),
    }
    tf.saved_model.save(tf.Module(), "model", signatures)
    assert_close(run("model", INPUTS, "--signature", "twice"), {"y": 2 * X}, 0)
    assert "StringToNumber, the string input x0" in failure("model", INPUTS)
    assert "Choose from serving_default, twice" in failure("model", INPUTS, "--signature", "thrice")


def test_all_unsupported_ops_are_listed_at_load():
    def unsupported(x):
        inner = tf.cond(x[0, 0] > 0, lambda: tf.linalg.sqrtm(x[:3]), lambda: x[:3])
        return inner, tf.math.betainc(x, x, x), tf.py_function(abs, [x], tf.float32)

    export(unsupported, X)
    process = berth("inspect", "model")
    assert process.returncode == 1
    assert "Betainc, EagerPyFunc, MatrixSquareRoot" in process.stderr


def test_a_graph_cannot_use_files():
    Path("secret").write_text("1.5")
    prefix = tf.train.Checkpoint(v=tf.Variable(1.0)).write("other")

    def reach_out(x):
        tf.io.write_file("written", "text")
        key = "v/.ATTRIBUTES/VARIABLE_VALUE"
        restored = tf.raw_ops.RestoreV2(prefix=prefix, tensor_names=[key], shape_and_slices=[""], dtypes=[tf.float32])
        return x + restored[0] + tf.strings.to_number(tf.io.read_file("secret"))

    export(reach_out, X)
    message = failure("model", INPUTS)
    for op in ("ReadFile", "RestoreV2", "WriteFile"):
        assert f"{op} (a graph may not use files)" in message
    assert not Path("written").exists()


def test_printing_goes_nowhere():
    export(lambda x: [tf.print(x, output_stream="file://printed"), x][1], X)
    process = try_run("model", INPUTS)
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
    assert not Path("printed").exists()


def flip_bit(path, position):
    contents = bytearray(path.read_bytes())
    contents[position] ^= 4
    path.write_bytes(contents)


@pytest.mark.parametrize(
    ("damage", "saying"),
    [
        (lambda: flip_bit(DATA, 50_000), f"{DATA} is damaged: the checksum is wrong at the tensor tracked/weights/"),
        (lambda: flip_bit(DATA, 0), "at the tensor tracked/a_flag/"),
        (lambda: flip_bit(DATA, -1), "at the tensor _CHECKPOINTABLE_OBJECT_GRAPH"),
        (lambda: DATA.write_bytes(DATA.read_bytes()[:9000]), f"{DATA} is damaged: it is cut short"),
        (lambda: flip_bit(INDEX, 20), f"{INDEX} is damaged"),
        (lambda: INDEX.write_bytes(b""), f"{INDEX} is damaged"),
        (DATA.unlink, f"cannot read {DATA}: ENOENT"),
        (lambda: shutil.rmtree("model/variables"), f"cannot read {INDEX}: ENOENT"),
        (lambda: tf.train.Checkpoint(v=tf.Variable(1)).write("model/variables/variables"), "has no tensor tracked/"),
        (
            lambda: Path("model/saved_model.pb").write_bytes(Path("model/saved_model.pb").read_bytes()[:999]),
            "saved_model.pb",
        ),
        (lambda: Path("model/saved_model.pb").unlink(), "has no saved_model.pb"),
    ],
)
def test_damage_is_refused_by_name(dense, damage, saying):
    damage()
    assert saying in failure("model", INPUTS)


def test_a_folder_of_versions_is_pointed_out():
    export(tf.identity, X, folder="served/1")
    assert "such as served/1" in failure("served", INPUTS)


@pytest.fixture
def placed():
    with tf.device("CPU:1"):
        weights = tf.Variable(normal(3, 5))

    def split(x):
        with tf.device("CPU:1"):
            x = tf.tanh(x @ weights)
        with tf.device("CPU:0"):
            return x * x

    return export(split, X, tracked=weights)


def test_work_placed_on_an_absent_device_runs_with_a_warning(placed):
    assert "CPU:1" in try_run("model", INPUTS).stderr
    assert_runs_alike(placed, X)


def test_placement_is_honoured_where_the_devices_exist(placed):
    two_devices = {"BERTH_CPU_DEVICES": "2"}
    assert try_run("model", INPUTS, environment=two_devices).stderr == ""
    assert_close(run("model", INPUTS, environment=two_devices), placed(tf.constant(X)), 1e-5)
    report = berth("inspect", "model", "--input", "inputs.npz", environment=two_devices).stdout
    assert report.count("tanh") == report[report.index("Kernels on cpu:1") :].count("tanh") > 0


def test_replicas_share_the_batch(dense):
    assert_close(run("model", INPUTS, "--replicas", 2), dense(tf.constant(X)), 1e-5)


def test_a_named_device_takes_all_the_work(placed):
    process = try_run("model", INPUTS, "--device", "cpu:0")
    assert (process.returncode, process.stderr) == (0, "")


def export_with_summaries(*folders):
    writers = [tf.summary.create_file_writer(folder, experimental_trackable=True) for folder in folders]

    def log(i, x):
        for writer in writers:
            with writer.as_default(step=i):
                tf.summary.scalar("mean", tf.reduce_mean(x) * tf.cast(i, tf.float32))
                tf.summary.histogram("values", x, buckets=3)
                tf.summary.text("note", "hello")

    def rounds(x):
        def step(i):
            with tf.summary.record_if(i % 2 == 1):
                log(i, x)
            return [i + 1]

        return tf.while_loop(lambda i: i < 5, step, [tf.constant(0, tf.int64)])

    return export(rounds, X, tracked=writers), writers


def read_summaries(folder):
    """As TensorBoard sees them."""
    events = EventAccumulator(str(folder), tensor_size_guidance={"scalars": 0, "histograms": 0, "text": 0}).Reload()
    return {
        f"{events.SummaryMetadata(tag).plugin_data.plugin_name} {tag} {event.step}": tf.make_ndarray(event.tensor_proto)
        for tag in events.Tags()["tensors"]
        for event in events.Tensors(tag)
    }


def test_summaries_go_to_the_log_folder_alone():
    signature, (writer,) = export_with_summaries("own")
    signature(tf.constant(X))
    writer.flush()
    expected = read_summaries("own")
    assert len(expected) == 6
    shutil.rmtree("own")

    assert "summaries" in try_run("model", INPUTS).stderr
    run("model", INPUTS, "--logdir", "logs")
    assert_close(read_summaries("logs"), expected, 1e-6)
    assert not Path("own").exists()


def test_each_writer_gets_a_folder():
    export_with_summaries("own/train/", "own/validation/..")
    run("model", INPUTS, "--logdir", "logs")
    assert {folder.name: len(read_summaries(folder)) for folder in Path("logs").iterdir()} == {"train": 6, "__": 6}


@pytest.mark.parametrize("platforms", [["cpu"], ["tpu", "cpu"]])
def test_jax2tf_with_a_polymorphic_batch(platforms):
    def model(weights, x):
        def step(state, row):
            return jnp.tanh(state @ weights + row), state.sum()

        return jax.lax.scan(step, jnp.zeros(3), x), jnp.concatenate([x, jax.nn.softmax(x)]).ravel()

    weights = tf.Variable(normal(3, 3))
    converted = jax2tf.convert(
        model, polymorphic_shapes=[None, "b, 3"], native_serialization_platforms=platforms, with_gradient=False
    )

    def twice(x):
        return converted(weights, tf.reshape(converted(weights, x)[1], [-1, 3]))

    signature = export(twice, X, tracked=weights, open_axes=[0])
    for rows in (1, 6):
        assert_runs_alike(signature, normal(rows, 3))


def test_xla_ops():
    def compute(a, b):
        numbers = xla_data_pb2.DotDimensionNumbers(
            lhs_contracting_dimensions=[1],
            rhs_contracting_dimensions=[0],
            lhs_batch_dimensions=[0],
            rhs_batch_dimensions=[2],
        )
        s, u, v = xla.svd(a, 100, 1e-7)
        return (
            [xla.dot_general(a, b, numbers, use_v2=version, preferred_element_type=None) for version in (False, True)],
            (s, u[..., :3] * s[..., None, :] @ tf.linalg.adjoint(v), tf.shape(u)),
            xla.dynamic_update_slice(a, xla.dynamic_slice(b, [3, 0, 1], [1, 2, 2]), [0, 1, 9]),
            xla.pad(a, 2.0, [0, 1, -1], [1, 0, 0], [0, 2, 0]),
        )

    assert_same(tf.function(compute, jit_compile=True), normal(2, 4, 3), normal(4, 5, 2))


def test_xla_launch_calls_its_function():
    count = tf.Variable(2.0)
    function = tf.function(lambda x: x * count.assign_add(1)).get_concrete_function(X)

    def launch(x):
        function.add_to_graph()
        graph = tf.compat.v1.get_default_graph()
        attributes = {
            "Tconstants": AttrValue(list={}),
            "Targs": AttrValue(list={"type": ["DT_FLOAT"]}),
            "Nresources": AttrValue(i=1),
            "Tresults": AttrValue(list={"type": ["DT_FLOAT"]}),
            "function": AttrValue(func={"name": function.name}),
        }
        return graph.create_op("XlaLaunch", [x, tf.identity(count.handle)], attrs=attributes).outputs

    export(launch, X, tracked=count)
    assert_close(run("model", INPUTS), {"y0": 3 * X}, 0)

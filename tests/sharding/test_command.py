"""`berth run` and `berth inspect` on several devices."""

from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from support import assert_succeeded, normal, run_berth, run_python

MESH = Mesh(np.array(jax.devices()[:4]), ("x",))
W1, W2, X, Y = normal(8, 8, seed=1), normal(8, 3, seed=2), normal(8, 8), normal(8, 3, seed=3)


def sharding(*axes):
    return NamedSharding(MESH, PartitionSpec(*axes))


class Model:
    def __init__(self, folder, function, arguments, specs=None, **options):
        self.expected = jax.tree.leaves(jax.jit(function)(*arguments))
        self.path, self.inputs, self.output = folder / "model.jax", folder / "in.npz", folder / "out.npz"
        exported = jax.export.export(jax.jit(function, **options), platforms=["cpu"])(*(specs or arguments))
        self.path.write_bytes(exported.serialize())
        np.savez(self.inputs, *arguments)

    def command(self, name, *options, devices=None, memory=None):
        environment = {"BERTH_CPU_DEVICES": devices, "BERTH_CPU_MEMORY": memory}
        return run_berth(name, self.path, "--input", self.inputs, *options, environment=environment)

    def run(self, *options, **settings):
        return self.command("run", "--output", self.output, *options, **settings)

    def assert_runs(self, *options, **settings):
        assert_succeeded(self.run(*options, **settings))
        with np.load(self.output) as results:
            for actual, expected in zip(results.values(), self.expected, strict=True):
                np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)

    def inspect(self, *options, **settings):
        process = self.command("inspect", *options, **settings)
        assert_succeeded(process)
        return " ".join(process.stdout.split())


def predict(w1, w2, x):
    return jax.nn.softmax(jnp.tanh(x @ w1) @ w2)


def train(w1, w2, x, y):
    loss, gradients = jax.value_and_grad(lambda *w: ((predict(*w, x) - y) ** 2).mean(), (0, 1))(w1, w2)
    return loss, w1 - gradients[0], w2 - gradients[1]


def test_replicas_share_the_rows_and_exchange_nothing(tmp_path):
    model = Model(tmp_path, predict, (W1, W2, X))
    model.assert_runs("--replicas", 4)
    report = model.inspect("--replicas", 4)
    assert "Sharded arguments x tensor<8x8xf32> in 4x1 parts Transfers" in report
    assert "-> cpu:1" in report
    assert "cpu:0 -> cpu:1" not in report


def test_replicas_of_a_training_step_exchange_only_its_sums(tmp_path):
    model = Model(tmp_path, train, (W1, W2, X, Y))
    options = ("--replicas", 2, "--batch", "x", "--batch", "y")
    model.assert_runs(*options)
    assert f"cpu:0 -> cpu:1 {4 + W1.nbytes + W2.nbytes} B" in model.inspect(*options)


def test_an_unknown_first_dimension_is_the_batch(tmp_path):
    def classify(images, kernel):
        features = jax.lax.conv(images, kernel, (1, 1), "SAME")
        pooled = jax.lax.reduce_window(features, -jnp.inf, jax.lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")
        rows = jnp.pad(pooled.reshape(images.shape[0], -1), [(0, 0), (1, 0)])[:, :5]
        return rows + jnp.arange(images.shape[0])[:, None], rows.sum() / images.shape[0]

    kernel = normal(6, 2, 3, 3)
    specs = (jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 2, 4, 4"), np.float32), kernel)
    model = Model(tmp_path, classify, (normal(6, 2, 4, 4), kernel), specs)
    model.assert_runs("--replicas", 3)
    assert "Sharded arguments images tensor<6x2x4x4xf32> in 3x1x1x1 parts Transfers" in model.inspect("--replicas", 3)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x - x.mean(0), "stablehlo.reduce combines all the rows"),
        (lambda x: jnp.cumsum(x, 0), "works across the rows"),
        (lambda x: jnp.sort(x, 0), "stablehlo.sort works across the rows"),
        (lambda x: x[::-1], "stablehlo.reverse works across the rows"),
        (lambda x: x @ x.T, "pairs each row with every other"),
    ],
)
def test_replicas_are_refused_where_rows_depend_on_each_other(tmp_path, function, reason):
    model = Model(tmp_path, function, (X,))
    process = model.run("--replicas", 2)
    assert process.returncode == 1
    assert "the rows of the batch depend on each other" in process.stderr
    assert reason in process.stderr
    assert not model.output.exists()


@pytest.mark.parametrize(
    ("options", "devices", "message"),
    [
        (("--replicas", 3), None, "3 replicas cannot share the 8 rows of x"),
        (("--replicas", 4), "2", "need 4 devices, and there are 2"),
        (("--replicas", 2, "--devices", "cpu:1"), "2", "need 2 devices, and there are 1"),
        (("--devices", "cpu:1,/device:CPU:1"), "2", "cpu:1 is named twice"),
        (("--devices", "cpu:0,gpu:0"), None, "there is no device named gpu:0"),
        (("--replicas", 2, "--batch", "z"), None, "no argument named z"),
    ],
)
def test_impossible_assignments_are_explained(tmp_path, options, devices, message):
    process = Model(tmp_path, predict, (W1, W2, X)).run(*options, devices=devices)
    assert process.returncode == 1
    assert message in process.stderr
    assert "advice:" in process.stderr


def test_weights_beyond_one_device_run_sharded(tmp_path):
    weights = (normal(256, 1024, seed=1) / 16, normal(1024, 256, seed=2) / 32, normal(4, 256))
    model = Model(tmp_path, predict, weights, in_shardings=(sharding(None, "x"), sharding("x"), sharding()))
    model.assert_runs(devices="4", memory="600K")
    assert "cpu:0 has no room for an array of 1048576 bytes" in model.run(memory="600K").stderr
    assert "need 4 devices, and there are 2" in model.run(devices="2").stderr


def test_inspect_names_the_op_that_had_to_gather(tmp_path):
    def function(x):
        return jnp.sort(jnp.roll(x, 1, 0) * 2, 1), jnp.sort(x, 0)

    model = Model(tmp_path, function, (X,), in_shardings=sharding("x"))
    model.assert_runs(devices="4")
    gathered = model.inspect(devices="4").partition("Gathered, because the op cannot work on the parts ")[2]
    assert gathered == f"stablehlo.sort {__file__}:{function.__code__.co_firstlineno + 1} tensor<8x8xf32>"


def test_graph_shows_the_bytes_on_each_edge(tmp_path):
    rows = PartitionSpec("x")
    rotate = jax.shard_map(
        lambda x: jax.lax.ppermute(x, "x", [(0, 1), (1, 2)]), mesh=MESH, in_specs=rows, out_specs=rows
    )
    model = Model(tmp_path, lambda x: rotate(x).T, (X,))
    model.assert_runs(devices="4")
    model.inspect("--graph", tmp_path / "graph.svg", devices="4")
    texts = ElementTree.parse(tmp_path / "graph.svg").findall("{http://www.w3.org/2000/svg}text")
    assert [text.text for text in texts if text.get("class") == "name"] == ["host", *(f"cpu:{i}" for i in range(4))]
    # Each device's rows come from the host and go back to it, and two pass to a neighbour.
    assert [text.text for text in texts if text.get("class") == "load"] == ["64 B"] * (4 + 4 + 2)


def test_python_follows_a_models_sharding_unless_it_names_a_device(tmp_path):
    weights = (normal(256, 1024, seed=1) / 16, normal(1024, 256, seed=2) / 32, normal(4, 256))
    model = Model(tmp_path, predict, weights, in_shardings=(sharding(None, "x"), sharding("x"), sharding()))
    source = f"""
        import berth, numpy as np, pytest

        inputs = list(np.load("{model.inputs}").values())
        np.savez("{model.output}", **berth.load("{model.path}").run(inputs))
        with pytest.raises(berth.Error, match="cpu:1 has no room"):
            berth.load("{model.path}", device="cpu:1").run(inputs)
    """
    assert_succeeded(run_python(source, BERTH_CPU_DEVICES="4", BERTH_CPU_MEMORY="600K"))
    np.testing.assert_allclose(np.load(model.output)["arr_0"], model.expected[0], rtol=1e-4, atol=1e-4)

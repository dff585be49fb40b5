"""The readers against what JAX itself writes: bytecode must give the IR that the same program's text gives."""

import os
import random
import re
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from jax._src import effects
from jax.extend.core import Effect, Primitive
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir
from jax.sharding import AbstractMesh, AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

ROOT = Path(__file__).parents[2]
PRINT_MODEL = Path(os.environ.get("BERTH_BUILD_DIR", ROOT / "build")) / "tests" / "print_model"
SAMPLES = (ROOT / "tests" / "import" / "every_op.mlir").read_text()
# JAX's Python bindings lack the quantized types, so the function that has them is serialized in another way.
QUANTIZED = re.search(r"func\.func private @quantized.*?\n  }", SAMPLES, re.DOTALL).group()
EVERY_OP = SAMPLES.replace(QUANTIZED, "")
MESH = AbstractMesh((2, 2), ("x", "y"), axis_types=(AxisType.Auto, AxisType.Auto))

pytestmark = pytest.mark.skipif(not PRINT_MODEL.exists(), reason="needs the C++ tests, which `make test` builds")


@pytest.fixture
def run(tmp_path):
    def run_on_files(*models, options=()):
        paths = [tmp_path / f"model{i}" for i in range(len(models))]
        for path, model in zip(paths, models, strict=True):
            path.write_bytes(model.encode() if isinstance(model, str) else model)
        command = [PRINT_MODEL, *options, *paths]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False, timeout=60)

    return run_on_files


@pytest.fixture
def read(run):
    def read_one(model, *options):
        process = run(model, options=options)
        assert process.returncode == 0, process.stderr
        return process.stdout

    return read_one


def array(*shape, dtype=jnp.float32, spec=None):
    return jax.ShapeDtypeStruct(shape, dtype, sharding=None if spec is None else NamedSharding(MESH, spec))


def export(function, *arguments, platforms=("cpu",), **options):
    return jax.export.export(jax.jit(function, **options), platforms=platforms)(*arguments)


def serialize(text, version):
    """Unlike JAX's own export, this keeps the ops whose results are unused."""
    with mlir.make_ir_context():
        return stablehlo.serialize_portable_artifact(ir.Module.parse(text), version, allow_other_dialects=True)


def main_of(printed):
    return re.search(r"func\.func public @main.*?\n  }", printed, re.DOTALL).group()


def attention(query, key):
    return jax.nn.softmax(query @ key.T / 8, axis=-1)


def convolve(image, kernel):
    features = jax.lax.conv(image, kernel, (2, 1), "SAME")
    return jax.lax.reduce_window(features, -jnp.inf, jax.lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID").sum()


def loop(xs):
    def step(total, x):
        return jax.lax.cond(x > 0, jnp.add, jnp.subtract, total, x), total

    return jax.lax.scan(step, 0.0, xs)


def sharded(x):
    x = jax.lax.with_sharding_constraint(x, NamedSharding(MESH, P("x", P.UNCONSTRAINED)))
    return jax.shard_map(lambda part: jax.lax.psum(part, "x"), mesh=MESH, in_specs=P("x"), out_specs=P())(x)


PROGRAMS = {
    "attention": (attention, array(4, 8), array(6, 8)),
    "convolution": (jax.grad(convolve, (0, 1)), array(1, 2, 8, 8), array(3, 2, 3, 3)),
    "loop": (loop, array(5)),
    "indexing": (lambda x, i: x.at[i].add(jnp.sort(x)[i]), array(6, 3), array(2, dtype=jnp.int32)),
    "random": (lambda seed: jax.random.normal(jax.random.key(seed), (3,), jnp.bfloat16), array(dtype=jnp.uint32)),
    "composites": (lambda x: jax.lax.top_k(jax.lax.erf(x), 2), array(5)),
    "lapack": (jnp.linalg.eigh, array(3, 3)),
    "symbolic": (lambda x: jnp.concatenate([x, x]).reshape(-1), array(*jax.export.symbolic_shape("b, 2"))),
    "sharded": (sharded, array(4, 4, spec=P(("x", "y")))),
    "sharded_f8": (sharded, array(4, 4, dtype=jnp.float8_e4m3fn, spec=P("y"))),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_programs_bytecode_reads_as_its_text(read, name):
    exported = export(*PROGRAMS[name])
    assert read(exported.mlir_module_serialized) == read(exported.mlir_module())


@pytest.mark.parametrize("version", ["1.11.0", "1.13.0", "1.17.0"])
def test_every_op_reads_as_its_text(read, version):
    assert read(serialize(EVERY_OP, version)) == read(EVERY_OP)


@pytest.mark.parametrize("name", ["attention", "convolution", "loop", "indexing"])
def test_the_first_versions_of_ops_read_as_their_text(read, name):
    text = export(*PROGRAMS[name]).mlir_module()
    assert read(serialize(text, "1.0.0")) == read(text)


@pytest.mark.parametrize(
    ("axes", "groups"), [("x", "[[0, 2], [1, 3]]"), ("y", "[[0, 1], [2, 3]]"), (("y", "x"), "[[0, 2, 1, 3]]")]
)
def test_groups_along_mesh_axes_are_listed(read, axes, groups):
    spec = P("x", "y")
    gather = jax.shard_map(lambda x: jax.lax.all_gather(x, axes), mesh=MESH, in_specs=spec, out_specs=spec)
    exported = export(gather, array(4, 4, spec=spec))
    for model in (exported.mlir_module_serialized, exported.mlir_module()):
        assert f"replica_groups = dense<{groups}>" in read(model)


def test_quantized_types_read_as_their_text(read):
    assert read(stablehlo.serialize_portable_artifact_str(QUANTIZED, "1.13.0")) == read(QUANTIZED)


def test_every_element_type_reads_as_its_text(read):
    """Shardy's ops have MLIR's own types, so this meets both encodings of each."""
    names = """i1 i2 i4 i8 i16 i32 i64 ui2 ui4 ui8 ui16 ui32 ui64 f4E2M1FN f6E2M3FN f6E3M2FN f8E3M4 f8E4M3 f8E4M3FN
        f8E4M3FNUZ f8E4M3B11FNUZ f8E5M2 f8E5M2FNUZ f8E8M0FNU bf16 f16 f32 f64 complex<f32> complex<f64>"""
    text = 'sdy.mesh @mesh = <["x"=2]>'
    for i, name in enumerate(names.split()):
        text += f"""
            func.func @f{i}(%a: tensor<4x{name}>) {{
              %0 = sdy.sharding_constraint %a <@mesh, [{{"x"}}]> : tensor<4x{name}>
              return
            }}"""
    assert read(serialize(text, "1.13.0")) == read(text)


def test_an_op_has_the_users_line_and_its_scope(read):
    exported = export(*PROGRAMS["attention"])
    expected = f'loc("jit(attention)/dot_general"("{__file__}":{attention.__code__.co_firstlineno + 1}:0))'
    assert expected in read(exported.mlir_module_serialized, "--locations")
    assert expected in read(exported.mlir_module(), "--locations")


def test_an_export_takes_every_flat_argument_in_order(read):
    def function(parameters, unused, key, x):
        return parameters["w"] * x

    unused = array(*jax.export.symbolic_shape("b, 3"), dtype=jnp.int8)
    key = jax.eval_shape(jax.random.key, 0)
    exported = export(function, {"w": array(2)}, array(5, 3, dtype=jnp.int8), key, array(2))
    assert exported.module_kept_var_idx == (0, 3)
    assert main_of(read(exported.serialize())).startswith(
        "func.func public @main(%0: tensor<2xf32> loc(\"parameters['w']\"), %1: tensor<5x3xi8>, %2: tensor<2xui32>, "
        '%3: tensor<2xf32> loc("x")) -> (tensor<2xf32> {jax.result_info = "result"})'
    )
    symbolic = export(function, {"w": array(2)}, unused, key, array(2))
    assert "%1: tensor<?x3xi8>" in main_of(read(symbolic.serialize()))


@pytest.mark.parametrize(("platforms", "index"), [(("tpu", "cuda", "cpu"), 2), (("cuda", "tpu"), 0)])
def test_an_export_for_several_platforms_prefers_the_cpu(read, platforms, index):
    printed = read(export(jnp.sin, array(2), platforms=platforms).serialize(vjp_order=1))
    assert f'jax.platform = "{platforms[index]}"' in printed
    assert re.match(r"func.func public @main\(%0: tensor<2xf32>[^%]*\n", main_of(printed))
    assert f"dense<{index}> : tensor<i32>" in main_of(printed)


class OrderedEffect(Effect):
    """An export may only have effects that can be made again from their type."""

    def __eq__(self, other):
        return isinstance(other, OrderedEffect)

    def __hash__(self):
        return hash(OrderedEffect)


def test_an_export_makes_its_own_tokens(read):
    def lower(context, x):
        context.set_tokens_out(context.tokens_in)
        return [x]

    effects.ordered_effects.add_type(OrderedEffect)
    effects.lowerable_effects.add_type(OrderedEffect)
    primitive = Primitive("ordered")
    primitive.def_effectful_abstract_eval(lambda x: (x, {OrderedEffect()}))
    mlir.register_lowering(primitive, lower)

    exported = export(lambda x: primitive.bind(x) + 1, array(2), donate_argnums=0)
    assert "token" in exported.mlir_module()
    signature, *body = main_of(read(exported.serialize())).splitlines()
    assert "token" not in signature
    assert "tf.aliasing_output = 0" in signature
    assert "create_token" in body[0]


def test_bytecode_from_before_stablehlo_1_is_refused_with_advice(run):
    process = run(serialize(export(jnp.sin, array(2)).mlir_module(), "0.9.0"))
    assert "older than StableHLO 1.0" in process.stderr
    assert "advice: Export the program again" in process.stderr


@pytest.fixture(params=["bytecode", "export"])
def binary_model(request):
    if request.param == "bytecode":
        return serialize(EVERY_OP, "1.13.0")
    return bytes(export(lambda x, unused: loop(x), array(5), array(2), platforms=("tpu", "cpu")).serialize())


def test_a_truncated_file_gives_an_error(run, binary_model):
    # An export ends with the function's name and other fields that Berth does not read, so its cuts stop before them.
    end = binary_model.index(b"ML\xefR") + 1000 if binary_model[0] != ord("M") else len(binary_model)
    truncated = [binary_model[:size] for size in range(1, end, 7)]
    process = run(*truncated)
    assert (process.returncode, process.stdout) == (1, "")
    assert process.stderr.count("advice: ") == len(truncated)


def test_a_corrupt_file_gives_a_module_or_an_error(run, binary_model):
    generator = random.Random(0)
    corrupt = [bytearray(binary_model) for _ in range(1000)]
    for model in corrupt:
        model[generator.randrange(len(model))] = generator.choice([0, 1, 0xFF, generator.randrange(256)])
    process = run(*corrupt)
    assert process.returncode == 1
    assert process.stderr.count("advice: ") + len(re.findall("^module", process.stdout, re.MULTILINE)) == len(corrupt)
    assert "a bug in Berth" not in process.stderr

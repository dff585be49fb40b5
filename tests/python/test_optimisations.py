"""That each optimisation happens, as `berth inspect` shows it, and leaves the result as XLA:CPU has it."""

import re
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from support import assert_same_as_xla, assert_succeeded, normal, run_berth, run_process


@pytest.fixture
def plan(tmp_path):
    """The program's steps, each as its first word and its description, and how much temporary memory it needs."""

    def inspect(function, *arguments, **options):
        assert_same_as_xla(jax.jit(function), *arguments, tolerance=2e-4)
        exported = jax.export.export(jax.jit(function, **options), platforms=["berth"])(*arguments)
        (tmp_path / "model").write_bytes(exported.mlir_module_serialized)
        process = run_berth("inspect", tmp_path / "model")
        assert_succeeded(process)
        listing = process.stdout.split("Kernels on cpu:0\n")[1].split("Memory\n")[0]
        amount, unit = re.search(r"temporaries +([\d.]+) (\w+)", process.stdout).groups()
        return Plan(listing.splitlines(), float(amount) * 1024 ** ["B", "KiB", "MiB"].index(unit))

    return inspect


class Plan:
    def __init__(self, lines, temporary_bytes):
        self.lines, self.temporary_bytes, self.has_temporaries = lines, temporary_bytes, temporary_bytes > 0
        self.kinds = [line.split()[0] for line in lines]
        self.in_loop = [line.strip() for line in lines if line.startswith("    ")]


def attention_weights(scores):
    return jax.nn.softmax(jnp.where(jnp.tri(len(scores), dtype=bool), scores / 8, -1e9))


def layer_norm(x):
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


def pair_forces(x):
    offsets = x[None, :, :3] - x[:, None, :3]
    return (offsets * lax.rsqrt((offsets**2).sum(-1, keepdims=True) + 1)).mean(1)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: jnp.tanh(x.T[::-1] * 2 + x[0]).reshape(-1),
        lambda x: (jnp.exp(x), jnp.exp(x) + 1, jnp.exp(x) * x),
        lambda x: jax.nn.gelu(x @ x[0]) + 1,
        lambda x: jnp.sin(x[jnp.arange(200) * 7 % 200]).sum(1),
        lambda x: jnp.argmax(x, 1),
        attention_weights,
        layer_norm,
        pair_forces,
    ],
)
def test_fuses_into_one_kernel(plan, function):
    result = plan(function, normal(200, 200))
    assert result.kinds == ["kernel"]
    assert not result.has_temporaries


def test_products_read_and_write_transposes_in_place(plan):
    result = plan(
        lambda a, b: jnp.einsum("qhd,khd->kqh", a, b).transpose(1, 2, 0), normal(40, 3, 20), normal(50, 3, 20)
    )
    assert result.kinds == ["product"]


def test_a_convolution_is_one_product(plan):
    result = plan(lambda x, kernel: lax.conv(x, kernel, (2, 1), "VALID"), normal(2, 5, 20, 20), normal(8, 5, 3, 3))
    assert result.kinds == ["product"]
    assert not result.has_temporaries


def test_running_sums_and_sorts_are_recognised(plan):
    result = plan(lambda x: (jnp.cumsum(x), jnp.argsort(x)), normal(5000))
    assert sorted(result.kinds) == ["argsort", "kernel", "scan"]


def test_a_loop_updates_its_carry_in_place(plan):
    def swap_rows(i, x):
        return x.at[i].set(x[i + 1] + x[0]).at[i + 1].set(x[i])

    result = plan(lambda x: lax.fori_loop(0, 50, swap_rows, x), normal(300, 300))
    assert not [line for line in result.in_loop if "360000 bytes" in line]


def test_a_scan_over_layers_reads_their_weights_in_place(plan):
    def layers(x, weights):
        return lax.scan(lambda x, w: (jnp.tanh(x @ w.T), None), x, weights)[0]

    assert "gather" not in "".join(plan(layers, normal(20, 64), normal(5, 64, 64) / 8).in_loop)


def test_a_branch_updates_in_place(plan):
    def step(i, x):
        return lax.cond(i % 3 == 0, lambda x: x.at[i].add(1), lambda x: x, x)

    result = plan(lambda x: lax.fori_loop(0, 50, step, x), normal(300, 300))
    assert not [line for line in result.in_loop if "360000 bytes" in line]


def test_donated_arguments_are_updated_in_place(plan):
    result = plan(lambda x, y: (x.at[3].add(1), y * 2), normal(300, 300), normal(300, 300), donate_argnums=(0, 1))
    assert "copy" not in result.kinds
    assert not result.has_temporaries


def test_work_that_does_not_change_leaves_the_loop(plan):
    result = plan(lambda x, y: lax.fori_loop(0, 9, lambda _, x: x * jnp.cos(y), x), normal(5000), normal(5000))
    assert "cosine" in "".join(result.lines)
    assert "cosine" not in "".join(result.in_loop)


def test_a_loop_adds_products_to_its_carry_in_place(plan):
    def gradient(rows):
        return lax.scan(lambda total, x: (total + x.T @ x, None), jnp.zeros((64, 64)), rows)[0]

    assert not [line for line in plan(gradient, normal(9, 16, 64)).in_loop if "4096" in line]


@pytest.mark.parametrize(("heads", "length"), [(1, 700), (3, 611), (16, 150)])
def test_attention_does_not_hold_its_scores(plan, heads, length):
    def attend(queries, keys, values):
        return jax.vmap(attention_weights)(queries @ keys.swapaxes(1, 2)) @ values

    result = plan(attend, *(normal(heads, length, 24, seed=seed) for seed in range(3)))
    assert result.kinds == ["blocks"]
    assert not result.has_temporaries


def test_what_a_gradient_needs_of_a_chain_is_still_stored(plan):
    def loss(weights, x):
        return (jnp.tanh(x @ weights[0]) @ weights[1]).var()

    assert "blocks" in plan(jax.grad(loss), (normal(9, 70) / 3, normal(70, 33) / 8), normal(5003, 9)).kinds


@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_neither_clamps_its_indices_nor_clears_its_outputs(plan, reverse):
    result = plan(lambda xs: lax.scan(lambda c, x: (c + x, c), xs[0], xs, reverse=reverse)[1], normal(90, 300))
    assert not re.search("minimum|maximum|27000: store", "".join(result.lines))


@pytest.mark.parametrize(
    "update",
    [
        lambda i, x: x.at[i].set(x.sum()),
        lambda i, x: x.at[i].add(1),
        lambda i, x: x.at[i + 1].set(1),
        lambda i, x: x.at[2 * i].set(1),
        lambda i, x: x.at[i - 3].set(i),
        lambda i, x: x.at[i, :2].set(1),
    ],
)
def test_a_loop_that_reads_or_skips_part_of_its_carry_starts_it_as_given(update):
    assert_same_as_xla(jax.jit(lambda: lax.fori_loop(0, 8, update, jnp.full((8, 3), 7.0))))


def test_small_states_under_vmap_are_carried_as_components(plan):
    def swing(state):
        def step(_, y):
            return y + 0.1 * jnp.stack([y[1], -jnp.sin(y[0])])

        return lax.fori_loop(0, 9, step, state)

    assert len([line for line in plan(jax.vmap(swing), normal(500, 2)).in_loop if " 500" in line]) == 1


@pytest.mark.parametrize("count", [70_000, 70_003])
@pytest.mark.parametrize("kind", ["add", "max"])
def test_a_long_scatter_runs_in_parts(plan, count, kind):
    def scatter(target, places, updates):
        return getattr(target.at[places], kind)(updates, mode="drop")

    places = np.random.default_rng(0).integers(-60, 60, count, np.int32)
    result = plan(scatter, normal(50, 3).round(), places, normal(count, 3).round())
    assert "8x(8750)x3" in "".join(result.lines)


def test_a_few_rows_times_transposed_weights_packs_the_rows(plan):
    assert "300x500 by 500x16" in "".join(plan(lambda x, w: x @ w.T, normal(2, 8, 500), normal(300, 500)).lines)


@pytest.mark.parametrize(("shape", "axis"), [((64, 5), 0), ((3, 45, 7), 1), ((6, 38), 1)])
def test_an_associative_scan_interleaves_without_padding(plan, shape, axis):
    result = plan(lambda x: lax.associative_scan(jnp.maximum, x, axis=axis), normal(*shape))
    assert not [line for line in result.lines if line.endswith(f" {np.prod(shape)}: store")]


def padded_neighbours(u):
    padded = jnp.pad(u, 1)
    return padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2]


@pytest.mark.parametrize(
    "stencil",
    [
        lambda u: sum(jnp.roll(u, shift, axis) for shift in (-1, 1) for axis in (0, 1)) - 4 * u,
        padded_neighbours,
        lambda u: u.at[1:-1, 1:-1].set(u[2:, 1:-1] + u[:-2, 1:-1]),
    ],
)
def test_stencils_copy_nothing(plan, stencil):
    assert not plan(stencil, normal(200, 300)).has_temporaries


@pytest.mark.parametrize("instruction_set", ["sse4", "avx2"])
def test_older_instruction_sets_give_the_same_results(instruction_set, request):
    tests = [request.path.with_name("test_elementwise.py"), request.path.with_name("test_random_programs.py")]
    tests += [f"{request.path.with_name('test_ops.py')}::test_matrix_products_in_every_layout"]
    environment = {"BERTH_CPU_ISA": instruction_set, "RANDOM_PROGRAMS": "1000:1030"}
    process = run_process([sys.executable, "-m", "pytest", "-q", *tests], environment)
    assert process.returncode == 0, process.stdout

"""Python callbacks, ordered effects and checkify."""

import gc
import threading
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify, io_callback

from support import assert_same_as_xla, assert_succeeded, normal, run_python


def like(x):
    return jax.ShapeDtypeStruct(x.shape, x.dtype)


def test_callbacks_work_without_the_cpu_platform():
    process = run_python("""
        import jax, jax.numpy as jnp
        from jax.experimental import io_callback

        @jax.jit
        def f(x):
            jax.debug.print("x is {}", x, ordered=True)
            y = jax.pure_callback(jax.jit(jnp.cumsum), x, x)
            return io_callback(lambda y: y + 1, y, y)

        print(f(jnp.arange(3)))
        assert jax.devices("cpu") == jax.devices("berth")
    """)
    assert_succeeded(process)
    assert process.stdout == "x is [0 1 2]\n[1 2 4]\n"


@pytest.mark.parametrize("dtype", [jnp.bool_, jnp.int4, jnp.int8, jnp.bfloat16, jnp.float32])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 3)])
def test_values_pass_both_ways(dtype, shape):
    def f(x):
        x = x.astype(dtype)
        return jax.pure_callback(lambda x: np.asarray(x).T, like(x.T), x).astype(jnp.float32)

    assert_same_as_xla(jax.jit(f), 2 * normal(*shape))


def test_effects_in_loops_and_branches_keep_their_order():
    seen = []

    def note(label, x):
        io_callback(lambda x: seen.append((label, int(x))), None, x, ordered=True)

    def step(i, total):
        note("constant", 7)
        jax.lax.cond(i % 2 == 0, lambda: note("even", i), lambda: note("odd", total))
        return total + 10

    @jax.jit
    def f(count):
        note("first", count)
        note("last", jax.lax.fori_loop(0, count, step, 0))

    f(2)
    assert seen == [("first", 2), ("constant", 7), ("even", 0), ("constant", 7), ("odd", 10), ("last", 20)]


def test_a_callback_may_keep_its_arguments():
    kept = []

    def step(_, x):
        jax.debug.callback(kept.append, x)
        return x + 1

    jax.lax.fori_loop(0, 3, step, jnp.zeros(1000))
    assert [float(x.sum()) for x in kept] == [0, 1000, 2000]


def test_a_loop_without_rounds_calls_nothing():
    calls = []

    def count(x):
        calls.append(x)
        return x

    def f(rounds, x):
        return jax.lax.fori_loop(0, rounds, lambda _, total: total + jax.pure_callback(count, like(x), x), x)

    assert jax.jit(f)(0, 1.0) == 1
    assert not calls


def fail(_):
    raise ValueError("no such luck")


@pytest.mark.parametrize(
    ("callback", "message"),
    [
        (fail, "ValueError: no such luck"),
        (lambda _: np.zeros(5, np.float32), r"shape for result 0: \(5,\) is not \(2,\)"),
        (lambda _: np.zeros(2, np.int8), "dtype for result 0: int8 is not float32"),
        (lambda x: (x, x), "must return 1 arrays, got 2"),
    ],
)
def test_a_failure_is_an_error_with_the_line(callback, message):
    with pytest.raises(jax.errors.JaxRuntimeError, match=rf"(?s)test_callbacks.py:\d+.*{message}"):
        jax.jit(lambda x: jax.pure_callback(callback, like(x), x))(jnp.ones(2))
    assert jnp.ones(2).sum() == 2


def test_callbacks_have_subnormals_and_the_program_still_has_none():
    @jax.jit
    def f(x):
        inside = jax.pure_callback(lambda x: np.asarray(x) * np.float32(1e-10) > 0, jax.ShapeDtypeStruct((), bool), x)
        return inside, jnp.where(inside, x, 1) * 1e-10

    assert f(1e-30) == (True, 0)


def test_threads_run_callbacks_at_once():
    barrier = threading.Barrier(2, timeout=60)
    f = jax.jit(lambda x: io_callback(lambda x: x + barrier.wait() * 0, like(x), x)).lower(0).compile()
    other = threading.Thread(target=f, args=(1,))
    other.start()
    assert f(2) == 2
    other.join()


def test_a_callback_lives_as_long_as_its_executable():
    def compile_callback():
        def double(x):
            return 2 * np.asarray(x)

        return jax.jit(lambda x: jax.pure_callback(double, like(x), x)).lower(1.0).compile(), weakref.ref(double)

    compiled, callback = compile_callback()
    jax.clear_caches()
    gc.collect()
    assert compiled(4.0) == 8
    del compiled
    jax.clear_caches()
    gc.collect()
    assert callback() is None


def test_checkify():
    @jax.jit
    @checkify.checkify
    def f(x):
        checkify.check(x > 0, "{} is not positive", x)
        return jnp.log(x)

    assert f(1.0)[0].get() is None
    assert f(-2.0)[0].get().startswith("-2.0 is not positive")


def test_dce_sink_keeps_its_operand_from_being_pruned():
    calls = []

    def count(x):
        calls.append(x)
        return x

    jax.jit(lambda x: jax.lax.dce_sink(jax.pure_callback(count, like(x), x), prevent_mlir_dce=True))(1.0)
    assert len(calls) == 1

"""Loops, conditionals and lists, as tf.function and as frozen graphs spell them."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from harness import (
    assert_close,
    assert_runs_alike,
    assert_same,
    berth,
    cases,
    export,
    failure,
    named,
    normal,
    run,
    with_gradients,
)

ops = tf.raw_ops
X = normal(4, 3)
WEIGHTS = normal(3, 3)


def repeat(count, step, *initial, **options):
    """`step` takes the round and the carried values."""
    return tf.while_loop(
        lambda i, *_: i < count, lambda i, *carried: (i + 1, *step(i, *carried)), (0, *initial), **options
    )[1:]


def recurrence(x, **options):
    def step(i, state, outputs):
        state = tf.tanh(state @ WEIGHTS + x[i])
        return state, outputs.write(i, state)

    length = tf.shape(x)[0]
    return repeat(length, step, tf.zeros([1, 3]), tf.TensorArray(tf.float32, length), **options)[1].stack()


def collatz(n):
    def step(n, steps):
        return tf.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), steps + 1

    return tf.while_loop(lambda n, _: n != 1, step, (n, 0))


def nested(x):
    return repeat(3, lambda i, y: repeat(i + 1, lambda j, z: [tf.sin(z) + tf.cast(i * j, tf.float32)], y), x)


def growing(x, count):
    invariants = (tf.TensorShape([]), tf.TensorShape([None, 3]))
    return repeat(count, lambda i, y: [tf.concat([y, y[-1:] * x[: i + 1][-1]], 0)], x, shape_invariants=invariants)


def appending(x):
    empty = tf.TensorArray(tf.float32, 0, dynamic_size=True)

    def step(y, outputs):
        return y / 2, outputs.write(outputs.size(), y)

    return tf.while_loop(lambda y, _: tf.norm(y) > 0.1, step, (x, empty))[1].stack()


def uneven_elements(x):
    array = tf.TensorArray(tf.float32, 3, infer_shape=False).split(x, [1, 0, 3])
    return array.read(2), array.write(1, x[:2]).concat(), array.size()


def scattered(x, indices):
    array = tf.TensorArray(tf.float32, 6, element_shape=[3]).scatter(indices, x)
    return array.stack(), array.gather(indices[::-1]), array.read(indices[1]), array.unstack(-x).read(3)


def stack_ops(x):
    items = ops.EmptyTensorList(element_shape=-1, max_num_elements=-1, element_dtype=tf.float32)
    for row in (x[0], x[1], x[2]):
        items = ops.TensorListPushBack(input_handle=items, tensor=row)
    items, last = ops.TensorListPopBack(input_handle=items, element_shape=-1, element_dtype=tf.float32)
    items = ops.TensorListResize(input_handle=items, size=4)
    return last, ops.TensorListStack(input_handle=items, element_shape=-1, element_dtype=tf.float32)


def set_in_empty_list(x, grows):
    items = ops.TensorListReserve(element_shape=-1, num_elements=0, element_dtype=tf.float32)
    items = ops.TensorListSetItem(input_handle=items, index=0, item=x, resize_if_index_out_of_bounds=grows)
    return ops.TensorListStack(input_handle=items, element_shape=-1, element_dtype=tf.float32)


def branches(x, index):
    return tf.switch_case(index, [lambda: x * x, lambda: tf.exp(x) @ WEIGHTS, lambda: -x])


DIFFERENTIABLE = {
    "recurrence": (recurrence, X),
    "recurrence with a bound": (lambda x: recurrence(x, maximum_iterations=tf.shape(x)[0]), X),
    "nested loops": (nested, X),
    "map and scan": (lambda x: (tf.map_fn(tf.nn.softmax, x), tf.scan(tf.multiply, x), tf.foldr(tf.subtract, x)), X),
    "if, true": (lambda x: tf.cond(x[0, 0] < 9, lambda: tf.sin(x * x), lambda: x @ WEIGHTS), X),
    "if, false": (lambda x: tf.cond(x[0, 0] > 9, lambda: tf.sin(x * x), lambda: x @ WEIGHTS), X),
    "case": (branches, X, np.int32(1)),
    "case, out of range": (branches, X, np.int32(-4)),
    "if in a loop": (lambda x: repeat(4, lambda i, y: [tf.cond(y[i, 0] > 0, lambda: y * y, lambda: -y)], x), X),
    "scattered list": (scattered, X, np.int32([5, 0, 2, 3])),
}
FORWARD = {
    "rounds that depend on the data": (collatz, np.int32(27)),
    "counting down": (lambda x: tf.while_loop(lambda i, y: i >= 0, lambda i, y: (i - 1, y * x[i]), (3, x)), X),
    "the nearer of two limits": (lambda x: repeat(9, lambda i, y: [y * x[i]], x, maximum_iterations=3), X),
    "no rounds": (collatz, np.int32(1)),
    "a shape that grows": (growing, X, np.int32(3)),
    "a list that grows": (appending, X),
    "branches of different shapes": (lambda x: tf.cond(x[0, 0] < 9, lambda: x[:2], lambda: tf.range(5.0)), X),
    "a branch that does not fit": (lambda x: tf.cond(x[0, 0] < 9, lambda: x, lambda: tf.reshape(x, [5, -1])), X),
    "uneven elements": (uneven_elements, X),
    "push and pop": (stack_ops, X),
    "nothing reserved": (lambda x: set_in_empty_list(x, True), X),
}


@cases(DIFFERENTIABLE)
def test_control_flow_and_gradient(function, arrays):
    assert_same(with_gradients(function), *arrays, open_axes=[0])


@cases(FORWARD)
def test_control_flow(function, arrays):
    assert_same(function, *arrays, open_axes=[0])


@pytest.mark.parametrize("length", [1, 9])
def test_a_loop_follows_the_length_of_its_input(length):
    assert_runs_alike(export(recurrence, X, open_axes=[0]), normal(length, 3))


def test_a_long_loop_and_its_gradient_stay_loops():
    export(with_gradients(lambda x: recurrence(x, maximum_iterations=tf.shape(x)[0])), X, open_axes=[0])
    kernel_counts = []
    for length in (20, 2000):
        np.save("x.npy", normal(length, 3))
        kernel_counts.append(berth("inspect", "model", "--input", "x.npy").stdout.count("\n"))
    assert 10 < kernel_counts[1] < kernel_counts[0] + 10


def test_an_index_past_the_end_of_a_list_is_refused():
    export(lambda x: set_in_empty_list(x, False), X)
    assert "outside a list" in failure("model", named([X]))
    export(
        lambda x, n: repeat(n, lambda i, a: [a.write(i, x)], tf.TensorArray(tf.float32, 3))[0].stack(), X, np.int32(4)
    )
    assert "outside a list" in failure("model", named([X, np.int32(4)]))
    export(lambda x: repeat(4, lambda i, a: [a.write(i, x)], tf.TensorArray(tf.float32, 3))[0].stack(), X)
    assert "outside a list" in failure("model", named([X]))


def test_variables_change_inside_loops_and_branches():
    total, odd = tf.Variable(X), tf.Variable(0)

    def step(i):
        total.assign_add(total * 0.5)
        tf.cond(i % 2 == 1, lambda: odd.assign_add(i), odd.read_value)
        return []

    def accumulate(count):
        repeat(count, step)
        return total.read_value(), odd.read_value()

    assert_same(accumulate, np.int32(6), tracked=[total, odd])


def test_a_tensor_goes_from_send_to_recv():
    cpu = "/job:localhost/replica:0/task:0/device:CPU:0"
    channel = {"tensor_name": "t", "send_device": cpu, "send_device_incarnation": 1, "recv_device": cpu}

    def exchange(x):
        with tf.control_dependencies([ops.Send(tensor=2 * x, **channel)]):
            return ops.Recv(tensor_type=tf.float32, **channel) + 1

    assert_same(exchange, X)


def freeze(signature):
    frozen = convert_variables_to_constants_v2(signature)
    tf.io.write_graph(frozen.graph, ".", "frozen.pb", as_text=False)
    return {op.type for op in frozen.graph.get_operations()}


@cases({"recurrence": (recurrence, X), "nested": (nested, X), "collatz": (collatz, np.int32(6))})
def test_frozen_loops(function, arrays):
    signature = export(function, *arrays)
    assert {"Enter", "Switch", "Merge", "Exit"} <= freeze(signature)
    results = run("frozen.pb", named(arrays))
    expected = signature(*map(tf.constant, arrays))
    assert_close(dict(zip(sorted(expected), results.values(), strict=True)), expected, 1e-5)


def test_the_nodes_of_a_frozen_graph_can_be_chosen():
    weights = tf.Variable(normal(3, 400))
    freeze(export(lambda x: tf.nn.relu(tf.matmul(x, weights, name="hidden"), "active"), X, tracked=weights))
    hidden = X @ weights.numpy()
    results = run("frozen.pb", named([X]), "--signature", "hidden:0,active")
    assert_close(results, {"hidden:0": hidden, "active": np.maximum(hidden, 0)}, 1e-5)
    assert "no node missing" in failure("frozen.pb", named([X]), "--signature", "missing")


def test_a_model_of_tensorflow_1():
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder(tf.float32, [None, 3])
            weights = v1.Variable(WEIGHTS, use_resource=False)
            steps = v1.Variable(4, use_resource=False)
            y = tf.scan(lambda state, row: tf.tanh(tf.linalg.matvec(weights, state) + row), x)
            outputs = {"y": tf.cond(x[0, 0] > 9, lambda: -y, lambda: 2 * y), "steps": v1.assign_add(steps, 1)}
            session.run(v1.global_variables_initializer())
            v1.saved_model.simple_save(session, "model", {"x": x}, outputs)
            expected = session.run(outputs, {x: X})
    finally:
        v1.enable_control_flow_v2()
    assert_close(run("model", {"x": X}), expected, 1e-5)

"""What one loaded model keeps from call to call: its variables, and the programs that it has compiled."""

from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import tensorflow as tf

import berth
from harness import assert_close, export, integers, normal


def assert_calls_alike(signature, model, calls, tolerance=1e-5):
    for arrays in calls:
        assert_close(model(*arrays), signature(*map(tf.constant, arrays)), tolerance)


def test_training_follows_tensorflow_step_by_step():
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(8, "tanh"), keras.layers.BatchNormalization(), keras.layers.Dense(1)]
    network = keras.Sequential([keras.Input([3]), *layers])
    optimizer = keras.optimizers.Adam(0.01)
    optimizer.build(network.trainable_weights)

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((network(x, training=True) - x[:, :1] * x[:, 1:2]) ** 2)
        optimizer.apply(tape.gradient(loss, network.trainable_weights))
        return loss

    signature = export(step, normal(16, 3), tracked=[network.variables, optimizer.variables], open_axes=[0])
    assert_calls_alike(signature, berth.load("model"), [[normal(16 + i % 3, 3, seed=i)] for i in range(20)], 1e-4)


def test_a_stateful_layer_and_a_generator_go_on_where_they_stopped():
    layer = keras.layers.LSTM(4, stateful=True)
    layer.build((2, 5, 3))
    generator = tf.random.Generator.from_seed(5)
    x = normal(2, 5, 3)
    signature = export(
        lambda x: (layer(x), generator.normal([3])), x, tracked=[layer.variables, layer.states, generator]
    )
    assert_calls_alike(signature, berth.load("model"), [[x]] * 3)


def test_a_variable_may_change_its_shape():
    history = tf.Variable([0.0], shape=[None])
    signature = export(lambda x: history.assign(tf.concat([history, x], 0)), normal(2), tracked=history)
    assert_calls_alike(signature, berth.load("model"), [[normal(2, seed=i)] for i in range(3)])


def test_shapes_follow_the_data_from_call_to_call():
    def shaped_by_data(x):
        distinct = tf.unique(tf.boolean_mask(x, x > 2)).y
        return distinct, tf.range(tf.reduce_sum(distinct))

    signature = export(shaped_by_data, integers(8))
    assert_calls_alike(signature, berth.load("model"), [[integers(8, seed=i % 50)] for i in range(100)])


@pytest.fixture
def counter():
    counts = tf.Variable(tf.zeros([3], tf.int32))
    index = tf.TensorSpec([], tf.int32, "index")
    add = tf.function(lambda index: {"total": tf.reduce_sum(counts.scatter_nd_add([[index]], [1]))})
    read = tf.function(lambda: {"counts": counts.read_value()})
    module = tf.Module()
    module.counts = counts
    tf.saved_model.save(
        module, "model", {"add": add.get_concrete_function(index), "read": read.get_concrete_function()}
    )
    return berth.load("model").signatures


def test_calls_from_many_threads_lose_no_update(counter):
    def add_and_read(i):
        total = counter["add"](i % 3)["total"]
        assert counter["read"]()["counts"].sum() >= total
        return total

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(add_and_read, range(600))) == list(range(1, 601))


def test_a_call_that_fails_changes_nothing(counter):
    counter["add"](1)
    with pytest.raises(berth.Error, match="outside the shape"):
        counter["add"](3)
    np.testing.assert_array_equal(counter["read"]()["counts"], [0, 1, 0])


def test_each_load_starts_from_the_checkpoint(counter):
    counter["add"](0)
    assert berth.load("model", signature="add")(2)["total"] == 1

"""Keras's layers, whole models and training steps, from Keras 3 and Keras 2."""

import os

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

import zoo
from harness import assert_close, assert_same, integers, normal, run, uniform

VECTORS = normal(3, 8)
SEQUENCES = normal(3, 8, 4)
IMAGES = uniform(3, 8, 10, 3)
VOLUMES = normal(3, 4, 6, 6, 2)
IDS = integers(3, 5, high=6, dtype=np.int64)
ACTIVATIONS = (
    "celu elu exponential gelu glu hard_shrink hard_sigmoid hard_silu hard_tanh leaky_relu log_sigmoid log_softmax "
    "mish relu6 selu silu soft_shrink softmax softplus softsign sparse_plus sparse_sigmoid sparsemax squareplus "
    "tanh_shrink"
)


def spatial(rank):
    """The layers that come in one, two and three dimensions."""
    return [
        (f"Conv{rank}D", 4, 3, {"strides": 2, "padding": "same"}),
        (f"Conv{rank}D", 4, 2, {"dilation_rate": 2}),
        (f"Conv{rank}DTranspose", 2, 3, {"strides": 2}),
        (f"MaxPooling{rank}D", {"padding": "same"}),
        (f"AveragePooling{rank}D", 3, 2, "same"),
        *[(f"{name}{rank}D",) for name in ("GlobalMaxPooling", "GlobalAveragePooling", "UpSampling", "ZeroPadding")],
        *[(f"{name}{rank}D", 3) for name in ("AdaptiveAveragePooling", "AdaptiveMaxPooling")],
        (f"Cropping{rank}D", 1),
        (f"SpatialDropout{rank}D", 0.5),
    ]


def each_input_twice(name, *arguments):
    return lambda layers, x: getattr(layers, name)(*arguments)([x, layers.Dense(x.shape[-1])(x)])


# An entry is a layer's name, its arguments and its keywords; or a function of the layers' module and an input.
LAYERS = {
    "vectors": (
        VECTORS,
        [
            ("Dense", 5),
            ("BatchNormalization",),
            ("LayerNormalization",),
            ("RMSNormalization",),
            ("UnitNormalization",),
            ("Normalization", -1, 0.5, 2.0),
            ("ReLU", 1.0, 0.1, 0.2),
            ("LeakyReLU",),
            ("PReLU", "ones"),
            ("ELU",),
            ("Softmax",),
            ("ThresholdedReLU",),
            ("Dropout", 0.5),
            ("AlphaDropout", 0.5),
            ("GaussianDropout", 0.5),
            ("GaussianNoise", 1.0),
            ("ActivityRegularization",),
            ("Identity",),
            ("RepeatVector", 2),
            ("Reshape", (2, -1)),
            ("Discretization", [-0.5, 0.1, 1.0]),
            ("Rescaling", 2.0, 1.0),
            ("Lambda", lambda x: x * x),
            *[
                each_input_twice(name)
                for name in ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")
            ],
            each_input_twice("Dot", 1, True),
        ],
    ),
    "sequences": (
        SEQUENCES,
        [
            *spatial(1),
            ("SeparableConv1D", 5, 3),
            ("DepthwiseConv1D", 3),
            ("Conv1D", 6, 3, {"groups": 2}),
            ("LocallyConnected1D", 2, 3),
            ("Permute", (2, 1)),
            ("Flatten",),
            ("GroupNormalization", 2),
            ("EinsumDense", "abc,cde->abde", (8, 2, 3)),
            each_input_twice("Attention", True),
            each_input_twice("AdditiveAttention"),
            lambda layers, x: layers.MultiHeadAttention(2, 3)(x, x[:, :5], return_attention_scores=True),
            lambda layers, x: layers.TimeDistributed(layers.Dense(2))(x),
        ],
    ),
    "recurrent": (
        SEQUENCES * (integers(3, 8, 1) > 2),
        [
            ("LSTM", 3, {"return_state": True}),
            ("GRU", 3, {"reset_after": False}),
            ("SimpleRNN", 3, {"unroll": True}),
            lambda layers, x: layers.Bidirectional(layers.GRU(3, return_sequences=True), "sum")(layers.Masking()(x)),
            lambda layers, x: layers.RNN([layers.LSTMCell(3), layers.GRUCell(2)], go_backwards=True)(x),
            lambda layers, x: layers.ConvLSTM1D(2, 2)(x[..., None]),
        ],
    ),
    "images": (
        IMAGES,
        [
            *spatial(2),
            ("SeparableConv2D", 5, 3, {"depth_multiplier": 2}),
            ("DepthwiseConv2D", 3, {"dilation_rate": 2}),
            ("Conv2D", 6, 3, {"groups": 3}),
            ("BatchNormalization", 1),
            ("CenterCrop", 4, 5),
            ("Resizing", 5, 13, "bicubic"),
            ("Resizing", 6, 6, {"crop_to_aspect_ratio": True}),
            *[("UpSampling2D", {"interpolation": way}) for way in ("bilinear", "lanczos3")],
            ("RandomFlip",),
            ("RandomRotation", 0.2),
            ("RandomZoom", 0.2),
            ("RandomTranslation", 0.2, 0.2),
            ("RandomContrast", 0.2),
            ("RandomBrightness", 0.2),
            ("RandomCrop", 4, 4),
            ("AutoContrast", (0, 1)),
            ("Solarization", 0.1, 0.5, (0, 1)),
            ("RandomGrayscale",),
            ("RandomHue", 0.2),
        ],
    ),
    "volumes": (VOLUMES, [*spatial(3), ("ConvLSTM2D", 2, 3), lambda layers, x: layers.ConvLSTM3D(2, 2)(x[..., None])]),
    "ids": (
        IDS,
        [
            ("Embedding", 6, 3),
            ("CategoryEncoding", 6, "multi_hot"),
            ("CategoryEncoding", 6, "count"),
            ("IntegerLookup", {"vocabulary": [4, 1, 3]}),
            ("IntegerLookup", {"vocabulary": [4, 1, 3], "invert": True}),
            ("IntegerLookup", {"vocabulary": [4, 1], "num_oov_indices": 2, "output_mode": "multi_hot"}),
            ("Hashing", 7),
            lambda layers, x: layers.HashedCrossing(9)((x[:, :1], x[:, 1:2])),
            lambda layers, x: layers.CategoryEncoding(6, "one_hot")(x[:, 0]),
        ],
    ),
}
ONLY_IN_KERAS_3 = {
    "activations": (3 * VECTORS, [("Activation", name) for name in ACTIVATIONS.split()]),
    "spectral norm": (VECTORS, [lambda layers, x: layers.SpectralNormalization(layers.Dense(2))(x)]),
    "audio": (
        normal(3, 300),
        [
            ("MelSpectrogram", 64, 32, {"num_mel_bins": 8}),
            *[
                lambda layers, x, mode=mode: layers.STFTSpectrogram(mode, 32, 16)(x[..., None])
                for mode in ("log", "real")
            ],
            lambda layers, x: layers.GroupQueryAttention(3, 4, 2)(*[layers.Reshape((30, 10))(x)] * 2),
        ],
    ),
}


def apply_all(library, entries, x):
    outputs = []
    for entry in entries:
        if callable(entry):
            outputs.append(entry(library.layers, x))
        elif hasattr(library.layers, entry[0]):
            name, *arguments = entry
            keywords = arguments.pop() if arguments and isinstance(arguments[-1], dict) else {}
            outputs.append(getattr(library.layers, name)(*arguments, **keywords)(x))
    return tf.nest.flatten(outputs)


@pytest.mark.parametrize(
    ("library", "kind"),
    [(keras, kind) for kind in LAYERS | ONLY_IN_KERAS_3]
    + [(tf_keras, kind) for kind in ("vectors", "sequences", "ids")],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_layers(library, kind):
    example, entries = (LAYERS | ONLY_IN_KERAS_3)[kind]
    example = example.astype(np.int64 if kind == "ids" else np.float32)
    x = library.Input(example.shape[1:], dtype=example.dtype.name, name="x")
    signature = zoo.export_model(library.Model(x, apply_all(library, entries, x)), "model")
    assert_close(run("model", {"x": example}), signature(x=tf.constant(example)), 1e-5)


def test_a_keras_3_model_that_was_saved_without_export():
    model = keras.Sequential([keras.Input([8], name="x"), keras.layers.Dense(3)])
    tf.saved_model.save(model, "model")
    assert_close(run("model", {"inputs": VECTORS}), {"output_0": model(VECTORS)}, 1e-5)


# Exporting them all takes several minutes.
SAMPLED_MODELS = ["text_classifier", "translator", "two_towers", "keras2_unet", "keras2_language_model", "MobileNet"]


@pytest.mark.parametrize("name", zoo.MODELS if "ALL_MODELS" in os.environ else SAMPLED_MODELS)
def test_model(name):
    keras.utils.set_random_seed(0)
    signature = zoo.export_model(zoo.MODELS[name](), "model")
    for batch_size in (1, 5):
        inputs = zoo.inputs_for(signature, batch_size)
        expected = signature(**inputs)
        assert_close(run("model", inputs), expected, 1e-4)
    first = next(iter(expected.values())).numpy()
    assert np.ptp(first, axis=0).max() > 1e-2 * np.abs(first).max(), "the outputs hardly depend on the inputs"


def small_convnet(layers):
    block = [layers.Conv2D(4, 3, 2, use_bias=False), layers.BatchNormalization(), layers.ReLU(), layers.MaxPool2D()]
    return [*block, layers.DepthwiseConv2D(2, padding="same"), layers.Flatten(), layers.Dense(6)]


def small_recurrent_net(layers):
    return [layers.Embedding(6, 4, mask_zero=True), layers.LSTM(5), layers.LayerNormalization(), layers.Dense(6)]


def net_with_dropout(layers):
    return [layers.Dense(16, "gelu"), layers.Dropout(0.3, seed=1), layers.GaussianNoise(0.1, seed=2), layers.Dense(6)]


LEGACY = tf_keras.optimizers.legacy
TRAINING = {
    "convnet": (keras, small_convnet, IMAGES, lambda: keras.optimizers.AdamW(0.01, clipnorm=1.0)),
    "recurrent": (keras, small_recurrent_net, IDS, lambda: keras.optimizers.SGD(0.1, 0.9)),
    "dropout": (keras, net_with_dropout, VECTORS, lambda: keras.optimizers.RMSprop(0.01)),
    "keras 2 convnet": (tf_keras, small_convnet, IMAGES, lambda: LEGACY.SGD(0.1, 0.9, nesterov=True)),
    "keras 2 recurrent": (tf_keras, small_recurrent_net, IDS, lambda: LEGACY.Adam(0.01)),
    **{
        f"keras 2 {name}": (tf_keras, lambda layers: [layers.Dense(6)], VECTORS, getattr(LEGACY, name))
        for name in ("SGD", "Adadelta", "Adagrad", "Adamax")
    },
    "keras 2 RMSprop": (tf_keras, lambda layers: [layers.Dense(6)], VECTORS, lambda: LEGACY.RMSprop(momentum=0.5)),
}


@pytest.mark.parametrize("name", TRAINING)
def test_two_training_steps(name):
    library, make_layers, example, make_optimizer = TRAINING[name]
    keras.utils.set_random_seed(0)
    model = zoo.sequence(library, example.shape[1:], make_layers, example.dtype.name)()
    optimizer = make_optimizer()

    @tf.function(autograph=False)
    def step(x, labels):
        with tf.GradientTape() as tape:
            logits = model(x, training=True)
            loss = tf.reduce_mean(library.losses.sparse_categorical_crossentropy(labels, logits, from_logits=True))
        optimizer.apply_gradients(
            zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights, strict=True)
        )
        return loss

    def train(x, labels):
        return step(x, labels), step(x, labels), [tf.identity(weight) for weight in model.weights]

    labels = np.int32([0, 5, 2])
    step.get_concrete_function(example, labels)
    tracked = [model.variables, optimizer.variables if library is keras else [optimizer.weights, optimizer._hyper]]
    assert_same(train, example, labels, tracked=tracked, open_axes=[0], tolerance=1e-4)

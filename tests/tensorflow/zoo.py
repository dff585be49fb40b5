"""Whole models with random weights. `python zoo.py FOLDER [NAME...]` exports them, for the benchmark."""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

VOCABULARY = 500


def application(library, name, size=64):
    options = {"weights": None, "input_shape": (size, size, 3), "classes": 10, "classifier_activation": None}
    return lambda: getattr(library.applications, name)(**options)


def sequence(library, shape, make_layers, dtype="float32"):
    return lambda: library.Sequential([library.Input(shape, dtype=dtype), *make_layers(library.layers)])


def text_classifier(layers):
    embedding = layers.Embedding(VOCABULARY, 32, mask_zero=True)
    return [embedding, layers.Bidirectional(layers.LSTM(48, return_sequences=True)), layers.GRU(32), layers.Dense(4)]


def forecaster(layers):
    causal = [layers.Conv1D(32, 3, padding="causal", dilation_rate=rate, activation="elu") for rate in (1, 2, 4)]
    return [*causal, layers.GRU(64, return_sequences=True), layers.SimpleRNN(16, go_backwards=True), layers.Dense(3)]


def video_predictor(layers):
    recurrent = layers.ConvLSTM2D(8, 3, padding="same", return_sequences=True)
    return [recurrent, layers.BatchNormalization(), layers.Conv3D(1, 3, padding="same", activation="sigmoid")]


def keyword_spotter(layers):
    spectrogram = layers.MelSpectrogram(fft_length=256, sequence_stride=128, num_mel_bins=40, sampling_rate=8000)
    blocks = [[layers.SeparableConv2D(n, 3, activation="relu"), layers.BatchNormalization()] for n in (16, 32)]
    return [
        spectrogram,
        layers.Reshape((40, -1, 1)),
        *blocks[0],
        *blocks[1],
        layers.GlobalMaxPool2D(),
        layers.Dense(12),
    ]


def waveform_autoencoder(layers):
    down = [layers.Conv1D(n, 9, 4, "same", activation="leaky_relu") for n in (16, 32, 64)]
    return [*down, layers.GroupNormalization(8), *[layers.Conv1DTranspose(n, 9, 4, "same") for n in (32, 16, 1)]]


def encoder_block(layers, x, **attention):
    normalized = layers.LayerNormalization()(x)
    x = x + layers.MultiHeadAttention(4, x.shape[-1] // 4)(normalized, normalized, **attention)
    hidden = layers.Dense(4 * x.shape[-1], activation="gelu")(layers.LayerNormalization()(x))
    return x + layers.Dropout(0.1)(layers.Dense(x.shape[-1])(hidden))


def language_model(library):
    tokens = library.Input([64], dtype="int32")
    x = library.layers.Embedding(VOCABULARY, 128)(tokens)
    for _ in range(2):
        x = encoder_block(library.layers, x, use_causal_mask=True)
    return library.Model(tokens, library.layers.Dense(VOCABULARY)(x))


def vision_transformer():
    layers = keras.layers
    image = keras.Input([64, 64, 3])
    x = layers.Reshape([64, 96])(layers.Conv2D(96, 8, 8)(image))
    for _ in range(3):
        x = encoder_block(layers, x)
    return keras.Model(image, layers.Dense(10, activation="softmax")(layers.GlobalAveragePooling1D()(x)))


def translator():
    layers = keras.layers
    source, target = keras.Input([20], dtype="int32"), keras.Input([12], dtype="int32")
    encoded, *state = layers.LSTM(64, return_sequences=True, return_state=True)(
        layers.Embedding(VOCABULARY, 32)(source)
    )
    decoded = layers.LSTM(64, return_sequences=True)(layers.Embedding(VOCABULARY, 32)(target), initial_state=state)
    context = layers.AdditiveAttention()([decoded, encoded])
    return keras.Model([source, target], layers.Dense(VOCABULARY)(layers.Concatenate()([decoded, context])))


def unet(library):
    layers = library.layers

    def block(x, width):
        return layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(width, 3, padding="same")(x)))

    image = library.Input([64, 64, 3])
    skips = [block(image, 16)]
    for width in (32, 64):
        skips.append(block(layers.MaxPooling2D()(skips[-1]), width))
    x = block(layers.Concatenate()([layers.Conv2DTranspose(32, 3, 2, "same")(skips[2]), skips[1]]), 32)
    x = block(layers.Concatenate()([layers.UpSampling2D()(x), skips[0]]), 16)
    return library.Model(image, layers.Conv2D(3, 1, activation="softmax")(x))


def atrous_segmenter():
    layers = keras.layers
    image = keras.Input([64, 64, 3])
    x = layers.Conv2D(32, 3, 2, "same", activation="relu")(layers.Conv2D(16, 3, 2, "same", activation="relu")(image))
    pooled = layers.UpSampling2D(16, interpolation="bilinear")(layers.AveragePooling2D(16)(x))
    branches = [layers.SeparableConv2D(32, 3, padding="same", dilation_rate=rate)(x) for rate in (1, 3, 6)]
    x = layers.Conv2D(5, 1)(layers.BatchNormalization()(layers.Concatenate()([pooled, *branches])))
    return keras.Model(image, layers.Resizing(64, 64)(x))


def click_predictor():
    layers = keras.layers
    numbers, categories = keras.Input([13]), keras.Input([8], dtype="int64")
    dense = layers.Dense(16, activation="relu")(layers.Normalization(mean=0.5, variance=2.0)(numbers))
    features = layers.Concatenate(1)([layers.Embedding(VOCABULARY, 16)(categories), layers.Reshape([1, 16])(dense)])
    x = layers.Concatenate()([dense, layers.Flatten()(layers.Dot(2)([features, features]))])
    for width in (256, 128):
        x = layers.Dense(width, activation="relu")(x)
    return keras.Model([numbers, categories], layers.Dense(1, activation="sigmoid")(x))


def two_towers():
    layers = keras.layers
    user, history, age = keras.Input([], dtype="int64"), keras.Input([10], dtype="int32"), keras.Input([1])
    known_user = layers.IntegerLookup(vocabulary=list(range(VOCABULARY, 0, -2)))(user)
    age_group = layers.Discretization([-1.0, 0.0, 1.0], output_mode="one_hot")(age)
    watched = layers.GlobalAveragePooling1D()(layers.Embedding(VOCABULARY, 32, mask_zero=True)(history))
    x = layers.Concatenate()([layers.Embedding(VOCABULARY, 32)(known_user), watched, age_group])
    scores = layers.Dense(VOCABULARY)(layers.UnitNormalization()(layers.Dense(64)(x)))
    return keras.Model([user, history, age], list(keras.ops.top_k(scores, 5)))


OWN_MODELS = {
    "text_classifier": sequence(keras, [24], text_classifier, "int32"),
    "forecaster": sequence(keras, [48, 6], forecaster),
    "video_predictor": sequence(keras, [5, 16, 16, 2], video_predictor),
    "keyword_spotter": sequence(keras, [8000], keyword_spotter),
    "waveform_autoencoder": sequence(keras, [4096, 1], waveform_autoencoder),
    "language_model": lambda: language_model(keras),
    "vision_transformer": vision_transformer,
    "translator": translator,
    "unet": lambda: unet(keras),
    "atrous_segmenter": atrous_segmenter,
    "click_predictor": click_predictor,
    "two_towers": two_towers,
    "keras2_text_classifier": sequence(tf_keras, [24], text_classifier, "int32"),
    "keras2_language_model": lambda: language_model(tf_keras),
    "keras2_unet": lambda: unet(tf_keras),
}
# One of each family.
APPLICATIONS = {
    **{
        name: application(keras, name)
        for name in (
            *("ConvNeXtTiny", "DenseNet121", "EfficientNetB0", "EfficientNetV2B0", "MobileNet", "MobileNetV2"),
            *("MobileNetV3Small", "NASNetMobile", "ResNet50", "ResNet50V2", "VGG16"),
        )
    },
    **{name: application(keras, name, 96) for name in ("InceptionResNetV2", "InceptionV3", "Xception")},
    "keras2_MobileNetV3Small": application(tf_keras, "MobileNetV3Small"),
}
MODELS = OWN_MODELS | APPLICATIONS


def make_inputs(specs, batch_size):
    generator = np.random.default_rng(batch_size)

    def make(spec):
        shape = [batch_size, *spec.shape[1:]]
        dtype = tf.as_dtype(spec.dtype).as_numpy_dtype
        # Some applications divide their pixels by 255 themselves.
        if shape[3:] == [3]:
            return generator.uniform(0, 255, shape).astype(dtype)
        if np.issubdtype(dtype, np.floating):
            return generator.standard_normal(shape).astype(dtype)
        # About a fifth are zero, which masks them.
        return generator.integers(-VOCABULARY // 4, VOCABULARY, shape).clip(0).astype(dtype)

    return tf.nest.map_structure(make, specs)


def randomize(model):
    """Biases start at zero and batch norms do nothing, which would hide mistakes, and starve a deep model of signal."""
    generator = np.random.default_rng(0)
    for weight in model.trainable_weights:
        if len(weight.shape) == 1:
            weight.assign(weight.numpy() + generator.normal(0, 0.1, weight.shape))
    norms = [layer for layer in model.layers if hasattr(layer, "moving_variance")]
    for norm in norms:
        norm.momentum = 0.0
    if norms:
        model(make_inputs(model.inputs[0], 4), training=True)
    # A channel that hardly varied would be amplified until the last bit of an input showed in the outputs.
    for norm in norms:
        variance = norm.moving_variance.numpy()
        norm.moving_variance.assign((variance + variance.mean()) * generator.uniform(0.5, 1.5, variance.shape))


def export_model(model, folder):
    """Returns the signature as TensorFlow runs it."""
    randomize(model)
    if isinstance(model, tf_keras.Model):
        model.save(folder)
    else:
        model.export(folder, verbose=False)
    return load_signature(folder)


def load_signature(folder):
    loaded = tf.saved_model.load(folder)
    signature = loaded.signatures["serving_default"]
    signature.owner_of_variables = loaded
    return signature


def inputs_for(signature, batch_size):
    return make_inputs(signature.structured_input_signature[1], batch_size)


def export_with_examples(name, folder):
    keras.utils.set_random_seed(0)
    signature = export_model(MODELS[name](), str(folder))
    for suffix, batch_size in (("", 1), ("_batch", 8)):
        inputs = inputs_for(signature, batch_size)
        np.savez(folder / f"inputs{suffix}.npz", **inputs)
        np.savez(folder / f"expected{suffix}.npz", **signature(**inputs))


if __name__ == "__main__":
    for model_name in sys.argv[2:] or MODELS:
        export_with_examples(model_name, Path(sys.argv[1]) / model_name)
        keras.backend.clear_session()

"""Fits a recurrent network with Keras 3 on JAX."""

import os

os.environ["KERAS_BACKEND"] = "jax"

import keras
import numpy as np

keras.utils.set_random_seed(0)
sequences = np.random.default_rng(0).integers(0, 10, (256, 12))
totals = (sequences.sum(axis=1) - 54) / 10

model = keras.Sequential(
    [keras.layers.Embedding(10, 8), keras.layers.LSTM(16), keras.layers.Dropout(0.1), keras.layers.Dense(1)]
)
model.compile(optimizer=keras.optimizers.Adam(0.01), loss="mse")
history = model.fit(sequences, totals, batch_size=32, epochs=4, verbose=0)
print("loss in each epoch:", *history.history["loss"])
print("predictions:", *model.predict(sequences[:3], verbose=0).ravel())

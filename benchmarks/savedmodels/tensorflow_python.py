"""Runs a SavedModel from Python, and prints when the first result came and the median seconds of later runs.

Usage: tensorflow_python.py FOLDER INPUTS SECONDS
"""

import statistics
import sys
import time

import numpy as np
import tensorflow as tf

MIN_RUNS = 3

model = tf.saved_model.load(sys.argv[1])
serve = model.signatures["serving_default"]
inputs = {name: tf.constant(array) for name, array in np.load(sys.argv[2]).items()}
serve(**inputs)
first_result = time.monotonic()

times: list[float] = []
while len(times) < MIN_RUNS or time.monotonic() < first_result + float(sys.argv[3]):
    start = time.perf_counter()
    serve(**inputs)
    times.append(time.perf_counter() - start)
print(first_result, statistics.median(times))

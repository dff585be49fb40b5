"""These tests export models with TensorFlow, and compare what the `berth` command makes of them with TensorFlow."""

import os

os.environ |= {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "KERAS_BACKEND": "tensorflow",
    "JAX_PLATFORMS": "cpu",
    "NO_GCE_CHECK": "true",
}
os.environ.pop("BERTH_CPU_DEVICES", None)

import pytest
import tensorflow as tf

tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

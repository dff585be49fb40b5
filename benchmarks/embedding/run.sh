#!/usr/bin/env bash
# Times one tiny op from C, on Berth and on TensorFlow. Run `make` first.
#
#   benchmarks/embedding/run.sh VENV/lib/python3.11/site-packages/tensorflow
set -euo pipefail
tensorflow=$(realpath "${1:?give the folder of the Python package tensorflow}")
cd "$(dirname "$0")"
build=$(realpath ../../build)

cc -O2 eager_berth.c -I ../../include -L "$build/lib" -lberth -Wl,-rpath,"$build/lib" -o "$build/eager_berth"
cc -O2 eager_tensorflow.c -I "$tensorflow/include" -L "$tensorflow" -l:libtensorflow_cc.so.2 \
  -l:libtensorflow_framework.so.2 -Wl,-rpath,"$tensorflow",--allow-shlib-undefined -o "$build/eager_tensorflow"

echo Berth
"$build/eager_berth"
echo TensorFlow
NO_GCE_CHECK=true TF_CPP_MIN_LOG_LEVEL=2 "$build/eager_tensorflow"

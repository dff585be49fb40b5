# Each target works on a fresh Debian 12 and installs what it lacks.
#
#   make            the command, the node agent, the JAX plugin, and .venv with JAX and that plugin
#   make install    the programs, and the C library with its headers, under PREFIX
#   make demo       a JAX model on Berth and on XLA:CPU
#   make test       the C++ and Python tests
#   make test-full  the Python tests again, on the newest JAX and against a real `pip install .`; and the
#                   examples that use other libraries, which `make test-libraries` runs alone
#   make test-tensorflow SavedModels beside TensorFlow; part of test-full
#   make test-guest the agent with iSCSI, multipath and cgroup version 2, in QEMU; it is a part of test-full
#   make test-sanitized  the C API, and its exchange of arrays with NumPy, PyTorch and JAX, under AddressSanitizer
#   make test-races the runtime's tests under ThreadSanitizer, which test-full includes
#   make lint       formatting, clang-tidy, ruff and mypy; `make format` fixes what it can
#   make bench      the benchmarks beside XLA:CPU; BENCH="NAME..." chooses among them
#   make bench-peers  pretrained models beside ONNX Runtime and IREE

BUILD ?= build
VENV ?= .venv
REQUIREMENTS ?= requirements-dev.txt
NEWEST_VENV ?= .venv-newest
LIBRARIES_VENV ?= .venv-libraries
TENSORFLOW_VENV ?= .venv-tensorflow
NEWEST_JAX ?= 0.12.2
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)

BUILD_PACKAGES := ccache cmake g++ ninja-build python3-venv libabsl-dev libcli11-dev libflatbuffers-dev libfmt-dev \
  libgmock-dev libgtest-dev libhwy-dev librapidcheck-dev libxbyak-dev libzip-dev nlohmann-json3-dev zlib1g-dev \
  libblas-dev liblapack-dev libdlpack-dev pkgconf libgloo-dev libhwloc-dev \
  iproute2
AGENT_PACKAGES := libblkid-dev libmount-dev libudev-dev libyaml-cpp-dev e2fsprogs runc xfsprogs
AGENT_TEST_PACKAGES := procps strace
GUEST_PACKAGES := cpio qemu-system-x86
LINT_PACKAGES := clang-format-16 clang-tidy-16

PYTHON := $(VENV)/bin/python
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check
CXX_FILES = $(shell find src tests -name '*.cc' -o -name '*.h')
FORMATTED_FILES = $(CXX_FILES) $(wildcard include/berth/* examples/*/*.c examples/*/*.cc benchmarks/*.cc benchmarks/*/*.[ch])

# Some Python tests run a program that is built with the C++ tests.
export BERTH_BUILD_DIR := $(abspath $(BUILD))

.PHONY: all install demo test test-full test-libraries test-races test-sanitized test-tensorflow lint format bench bench-peers clean packages lint-packages native test-programs venv
.PHONY: test-faults test-guest

all: native venv

install: native
	cmake --install $(BUILD) --strip --prefix $(abspath $(PREFIX))

demo: all
	$(PYTHON) examples/demo.py

bench: all
	$(PYTHON) benchmarks/run.py $(BENCH)

# It has an environment of its own, since transformers and the examples want different versions of tokenizers.
bench-peers: native
	$(MAKE) .venv-peers/bin/pip LIBRARIES_VENV=.venv-peers
	$(MAKE) venv VENV=.venv-peers
	.venv-peers/bin/python $(PIP_INSTALL) -r benchmarks/peers/requirements.txt
	.venv-peers/bin/python benchmarks/peers/run.py $(BUILD)/peers

test: test-programs venv
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	$(PYTHON) -m pytest
	$(PYTHON) -m pytest tests/sharding
	$(PYTHON) -m pytest tests/node

# ccache shares objects with the wheel's build only if both call the compiler by one name.
test-full: test-faults test-guest test-races test-libraries test-tensorflow test-programs $(NEWEST_VENV)/bin/pip
	$(NEWEST_VENV)/bin/python $(PIP_INSTALL) jax==$(NEWEST_JAX) -r tests/python/requirements.txt
	CXX=c++ $(NEWEST_VENV)/bin/python $(PIP_INSTALL) . --config-settings build-dir=$(BUILD)-wheel
	$(NEWEST_VENV)/bin/python -m pytest
	$(NEWEST_VENV)/bin/python -m pytest tests/sharding

# GCC 12's sanitizer cannot start under the wider address randomisation of newer kernels.
test-races: $(BUILD)/build.ninja
	cmake --build $(BUILD) --parallel $(JOBS) --target races_test
	setarch --addr-no-randomize $(BUILD)/tests/races_test

test-libraries: native $(LIBRARIES_VENV)/bin/pip
	$(MAKE) venv VENV=$(LIBRARIES_VENV)
	$(LIBRARIES_VENV)/bin/python $(PIP_INSTALL) -r examples/libraries/requirements.txt
	$(LIBRARIES_VENV)/bin/python -m pytest tests/examples
	$(LIBRARIES_VENV)/bin/python -m pytest tests/python/test_dlpack.py

# tf-keras asks for the package `tensorflow`, which is tensorflow-cpu with a gigabyte of GPU kernels.
test-tensorflow: native
	$(MAKE) venv VENV=$(TENSORFLOW_VENV) REQUIREMENTS=tests/tensorflow/requirements.txt
	$(TENSORFLOW_VENV)/bin/python $(PIP_INSTALL) --no-deps tf-keras==2.19.0
	$(TENSORFLOW_VENV)/bin/python -m pytest tests/tensorflow

# Python finds this build through PYTHONPATH. Python itself is not built with the sanitizer, and never frees everything.
SANITIZED := $(abspath $(BUILD))-sanitized
test-sanitized: native $(LIBRARIES_VENV)/bin/pip
	$(MAKE) venv VENV=$(LIBRARIES_VENV)
	cmake -S . -B $(SANITIZED) -G Ninja -DBERTH_SANITIZE=ON
	cmake --build $(SANITIZED) --parallel $(JOBS) --target c_api_test
	$(SANITIZED)/tests/c_api_test
	mkdir -p $(SANITIZED)/python/_berth_native/lib
	ln -sf $(SANITIZED)/lib/libberth.so $(abspath $(BUILD))/lib/libberth_pjrt.so $(SANITIZED)/python/_berth_native/lib
	PYTHONPATH=$(SANITIZED)/python PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
	  LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) libstdc++.so.6" \
	  $(LIBRARIES_VENV)/bin/python -m pytest --capture=sys tests/python/test_dlpack.py

test-faults: test-programs venv
	$(PYTHON) -m pytest tests/node/test_faults.py --exhaustive

test-guest: test-programs venv
	@scripts/install-packages.sh $(GUEST_PACKAGES)
	$(PYTHON) tests/node/guest/run.py

# clang-tidy cannot read the headers that GCC precompiles, so it gets compile commands without them.
lint: venv lint-packages
	@clang-format-16 --dry-run --Werror $(FORMATTED_FILES)
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	cmake -S . -B $(BUILD)/lint -G Ninja -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON --log-level=WARNING
	@printf '%s\n' $(filter %.cc,$(CXX_FILES)) | xargs -n 1 -P $(JOBS) clang-tidy-16 -p $(BUILD)/lint --quiet

format: venv lint-packages
	@clang-format-16 -i $(FORMATTED_FILES)
	$(VENV)/bin/ruff check --fix-only
	$(VENV)/bin/ruff format

clean:
	rm -rf $(BUILD) $(BUILD)-wheel $(SANITIZED) $(VENV) $(NEWEST_VENV) $(LIBRARIES_VENV) $(TENSORFLOW_VENV) .venv-peers

packages:
	@scripts/install-packages.sh $(BUILD_PACKAGES) $(AGENT_PACKAGES)

lint-packages: packages
	@scripts/install-packages.sh $(LINT_PACKAGES)

$(BUILD)/build.ninja: | packages
	cmake -S . -B $(BUILD) -G Ninja

native: $(BUILD)/build.ninja
	cmake --build $(BUILD) --parallel $(JOBS) --target berth berthd berth_c berth_pjrt

test-programs: native
	@scripts/install-packages.sh $(AGENT_TEST_PACKAGES)
	cmake --build $(BUILD) --parallel $(JOBS)

# The link is where a wheel would put the compiled parts, so Python always loads the latest build.
venv: $(VENV)/installed
	@ln -sfn $(abspath $(BUILD)) "$$($(PYTHON) -c 'import site; print(site.getsitepackages()[0])')/_berth_native"

$(VENV)/installed: pyproject.toml $(REQUIREMENTS) tests/python/requirements.txt | packages
	test -x $(PYTHON) || python3 -m venv $(VENV)
	$(PYTHON) $(PIP_INSTALL) -r $(REQUIREMENTS)
	$(PYTHON) $(PIP_INSTALL) --editable . --config-settings wheel.cmake=false
	touch $@

# The newest JAX needs a newer Python than Debian 12 has.
$(NEWEST_VENV)/bin/pip: | $(VENV)/installed
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --prefix $(abspath $(NEWEST_VENV)) --channel conda-forge python=3.12 pip
else
	$(PYTHON) $(PIP_INSTALL) uv
	$(VENV)/bin/uv venv --seed --python 3.12 $(NEWEST_VENV)
endif

# PyPI's PyTorch comes with gigabytes of CUDA, so conda-forge's is taken where it can be had.
$(LIBRARIES_VENV)/bin/pip: | packages
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --prefix $(abspath $(LIBRARIES_VENV)) --channel conda-forge python=3.11 pip \
	  pytorch-cpu=2.10 'libblas=*=*openblas'
else
	python3 -m venv $(LIBRARIES_VENV)
endif

"""The installed C library, and the example programs built against it outside the checkout."""

import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import berth
from support import assert_succeeded, run_process

ROOT = Path(__file__).parents[2]
CLASSIFIER = ROOT / "examples" / "classifier.mlir"
WEIGHTS = np.array([[0.5, -1.0, 0.25], [1.5, 0.5, -0.5], [-1.0, 2.0, 0.75], [0.25, 1.0, -2.0]])
STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror"


def output_of(*command, **environment):
    process = run_process(command, environment)
    assert_succeeded(process)
    return process.stdout


def softmax(features):
    odds = np.exp(features @ WEIGHTS)
    return odds / odds.sum(axis=-1, keepdims=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after installing, as an unpacked archive would be."""
    folder = tmp_path_factory.mktemp("install")
    build = os.environ.get("BERTH_BUILD_DIR", ROOT / "build")
    output_of("cmake", "--install", build, "--component", "library", "--strip", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_with_cmake(example, prefix, folder):
    shutil.copytree(ROOT / "examples" / example, folder / "source")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON", "-GNinja"]
    output_of("cmake", "-S", folder / "source", "-B", folder, *options, CFLAGS=STRICT, CXXFLAGS=STRICT)
    output_of("cmake", "--build", folder)


def check_c_example(program):
    heading, numbers = output_of(program, CLASSIFIER).split(":")
    assert heading == "probabilities float32[1,3]"
    np.testing.assert_allclose(np.array(numbers.split(), float), softmax(np.arange(4) / 10), rtol=1e-5)


def test_the_c_example_builds_with_find_package(prefix, tmp_path):
    build_with_cmake("c", prefix, tmp_path)
    check_c_example(tmp_path / "run_model")


def test_the_c_example_builds_as_c99_with_pkg_config(prefix, tmp_path):
    flags = output_of("pkg-config", "--cflags", "--libs", "berth", PKG_CONFIG_PATH=str(prefix / "lib" / "pkgconfig"))
    source = shutil.copy(ROOT / "examples" / "c" / "run_model.c", tmp_path)
    program = tmp_path / "run_model"
    output_of("cc", "-std=c99", *STRICT.split(), source, *shlex.split(flags), f"-Wl,-rpath,{prefix}/lib", "-o", program)
    check_c_example(program)


def test_the_cpp_example_builds_with_find_package(prefix, tmp_path):
    build_with_cmake("cpp", prefix, tmp_path)
    answers = re.findall(r"class (\d) with (\S+)", output_of(tmp_path / "classify", CLASSIFIER))
    expected = softmax(np.eye(4))
    assert [int(label) for label, _ in answers] == expected.argmax(axis=1).tolist()
    np.testing.assert_allclose([float(score) for _, score in answers], expected.max(axis=1), rtol=1e-5)


def test_the_library_is_small_and_exports_just_what_its_header_declares(prefix):
    library = prefix / "lib" / "libberth.so"
    assert library.stat().st_size < 20e6
    header = (prefix / "include" / "berth" / "berth.h").read_text()
    declared = set(re.findall(r"^BERTH_(?:API|FALLIBLE) .*?(berth_\w+)\(", header, re.MULTILINE))
    assert set(output_of("nm", "--dynamic", "--defined-only", "--just-symbols", library).split()) == declared


def assert_has_notices(folder):
    assert "Apache License" in (folder / "LICENSE").read_text()
    notice = (folder / "third-party" / "lapack.txt").read_text()
    assert "University of Tennessee" in notice
    assert "Redistributions in binary form" in notice


def test_the_install_carries_the_licences(prefix):
    assert_has_notices(prefix / "share" / "doc" / "berth")


def test_the_wheel_carries_the_licences():
    native = berth.library_path().parents[1]
    if native.is_symlink():
        pytest.skip("this is a checkout; `make test-full` installs a wheel")
    (licences,) = native.parent.glob("berth_runtime-*.dist-info/licenses")
    assert_has_notices(licences)

"""`berth check`, and through it the self-checking files in tests/check."""

from pathlib import Path

import pytest

from support import run_berth

FILES = sorted((Path(__file__).parents[1] / "check").glob("*.mlir"))


@pytest.fixture
def check(tmp_path):
    """Checks a file that holds the given text."""

    def run(text, *options):
        path = tmp_path / "case.mlir"
        path.write_text(text)
        return run_berth("check", path, *options)

    return run


def function(*lines):
    return "\n".join(["func.func @main() {", *lines, "return", "}\n"])


def comparison(statement, actual, expected, element="f32"):
    tensor = f"tensor<2x{element}>"
    return function(
        f"%a = stablehlo.constant dense<{actual}> : {tensor}".replace("'", ""),
        f"%b = stablehlo.constant dense<{expected}> : {tensor}".replace("'", ""),
        statement.replace("T", tensor),
    )


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_file_passes(path):
    process = run_berth("check", path)
    assert process.stdout == f"PASS {path}\n1 passed, 0 failed\n"
    assert process.returncode == 0


NAN, ONE_ULP_UP, TWO_ULPS_UP, THREE_ULPS_UP, FOUR_ULPS_UP = "0x7FC00000", *(f"0x3F80000{n}" for n in range(1, 5))


@pytest.mark.parametrize(
    ("statement", "actual", "passing", "failing"),
    [
        ("check.expect_eq %a, %b : T", [0.0, 1.0], [-0.0, 1.0], [0.0, ONE_ULP_UP]),
        ("check.expect_almost_eq %a, %b : T", [NAN, 1.0], [NAN, 1.00009], [NAN, 1.00011]),
        ("check.expect_almost_eq %a, %b, tolerance = 0.5 : T", [0.0, 1.0], [0.5, 1.0], [NAN, 1.0]),
        ("check.expect_close %a, %b : T, T", [NAN, 1.0], [NAN, ONE_ULP_UP], [NAN, TWO_ULPS_UP]),
        ("stablehlo.custom_call @check.expect_close(%a, %b) : (T, T) -> ()", 1.0, THREE_ULPS_UP, FOUR_ULPS_UP),
        ("stablehlo.custom_call @check.expect_almost_eq(%a, %b) : (T, T) -> ()", 1.0, 1.0009, 1.0011),
        ("%c = stablehlo.custom_call @check.eq(%a, %b) : (T, T) -> tensor<i1>", 1.0, 1.00009, 1.00011),
    ],
)
def test_each_check_has_its_tolerance(check, statement, actual, passing, failing):
    assert check(comparison(statement, actual, passing)).returncode == 0
    process = check(comparison(statement, actual, failing))
    assert process.returncode == 1
    assert "elements differ" in process.stdout


def test_failure_names_the_line_and_the_element_in_any_part(check):
    right = comparison("check.expect_eq %a, %b : T", [1, 2], [1, 2], "i32")
    wrong = comparison("check.expect_eq %a, %b : T", [1, 2], [1, 3], "i32")
    process = check(f"{right}// -----\n{wrong}")
    assert "case.mlir:11: check.expect_eq: 1 of 2 elements differ: at [1], expected 3, got 2" in process.stdout
    assert process.stdout.endswith("0 passed, 1 failed\n")


@pytest.mark.parametrize("size", [1, 1_000_000], ids=["one thread", "every thread"])
def test_subnormals_count_unless_they_are_flushed(check, size):
    """Constant folding never flushes, so this also shows that the kernels compute the answers."""
    text = function(
        "%tiny = stablehlo.constant dense<1.0e-40> : T",
        "%rounded = stablehlo.ceil %tiny : T",
        "check.expect_eq_const %rounded, dense<ANSWER> : T",
    ).replace("T", f"tensor<{size}xf32>")
    assert check(text.replace("ANSWER", "1.0")).returncode == 0
    assert check(text.replace("ANSWER", "0.0"), "--flush-subnormals").returncode == 0


def test_probes_and_feeds(check):
    text = """
        func.func @queued() -> tensor<i32> {
          %x = stablehlo.constant dense<21> : tensor<i32>
          return %x : tensor<i32>
        }
        func.func @double() {
          %start = stablehlo.after_all : !stablehlo.token
          %x, %read = "stablehlo.infeed"(%start) : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)
          %y = stablehlo.add %x, %x : tensor<i32>
          %seen = interpreter.probe %y, probe_id = "y" : tensor<i32>
          %written = "stablehlo.outfeed"(%seen, %read) : (tensor<i32>, !stablehlo.token) -> !stablehlo.token
          return
        }
    """ + function(
        '"interpreter.run_parallel"() {infeed = [@queued], programs = [[@double]]} : () -> ()',
        "%answer = stablehlo.constant dense<42> : tensor<i32>",
        'check.expect_serialized_eq %answer, probe_id = "y" : tensor<i32>',
    )
    assert check(text).returncode == 0
    assert "elements differ" in check(text.replace("42", "43")).stdout


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("// Nothing.", "holds no function"),
        ("func.func @main(%x: tensor<f32>) { return }", "takes arguments"),
        (function('"interpreter.run_parallel"() {programs = [[@a], [@a, @a]]} : () -> ()'), "rows of one length"),
        (comparison("stablehlo.custom_call @check.nearly(%a, %b) : (T, T) -> ()", 1.0, 1.0), "no check named"),
        (comparison("%c = chlo.zeta %a : T -> T", 1.0, 1.0), "takes 2 operands"),
        (comparison("%c = chlo.erfc %a : T -> T", 1, 1, "i32"), "must hold floats"),
        (comparison("%c = chlo.erfc %a : T -> tensor<3xf32>", 1.0, 1.0), "results are declared as"),
    ],
)
def test_file_that_cannot_be_checked_fails(check, text, reason):
    process = check(text)
    assert process.returncode == 1
    assert reason in process.stdout


def test_files_are_counted(tmp_path):
    process = run_berth("check", FILES[0], tmp_path / "missing.mlir", FILES[1], "--device", "cpu:0")
    assert process.stdout.endswith("2 passed, 1 failed\n")
    assert "ENOENT" in process.stdout

// Turns a self-checking module into an ordinary one, with the arguments to run it on and what to expect of its results.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/check/comparison.h"
#include "compile/grid.h"
#include "ir/ir.h"

namespace berth::cli {

struct Expectation {
  std::string source;  // The check's line and name.
  size_t actual;       // The position of a result.
  std::variant<size_t, Literal> expected;
  Tolerance tolerance;
};

struct TestCase {
  // The entry function's constants have become its arguments, so that the compiler cannot work the answers out and the
  // kernels have to. Only those that decide a shape are left. What the checks compared has become its first results.
  Module module;
  std::vector<Literal> arguments;
  std::vector<Expectation> expectations;
};

// Runs modules side by side, one for each participant of the grid. Each takes its arguments from the front of what is
// left of `arguments`, and their results are returned one after another.
using RunInParallel = absl::FunctionRef<std::vector<Literal>(std::vector<Module> modules, const Grid& grid,
                                                             std::span<const Literal> arguments)>;

// For a verified module. What it asks the reference interpreter to run on several devices is run here and now.
TestCase MakeTestCase(Module module, RunInParallel run);

}  // namespace berth::cli

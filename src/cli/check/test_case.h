// Turns a self-checking module into an ordinary one, with the arguments to run it on and what to expect of its results.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/check/comparison.h"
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

// How many devices the module asks the reference interpreter for.
size_t DevicesNeeded(const Module& module);

// For a verified module that needs one device.
TestCase MakeTestCase(Module module);

}  // namespace berth::cli

#include <fmt/core.h>

#include <cstdio>

#include "api/devices.h"
#include "base/error.h"
#include "base/file.h"
#include "cli/check/test_case.h"
#include "cli/commands.h"
#include "import/model.h"
#include "runtime/parallel_executable.h"

namespace berth::cli {
namespace {

Buffer Upload(const Literal& literal, Device& device) {
  std::vector<std::byte> bytes(literal.type().byte_size());
  literal.CopyTo(bytes.data());
  return CopyToDevice(device, literal.type(), bytes);
}

// A token is an empty tensor here, as it is to a compiled program.
Literal Download(const Buffer& buffer) {
  if (!buffer.type.is_tensor()) return {Type(ElementType::kBool, {0}), {}};
  std::vector<std::byte> bytes(buffer.type.byte_size());
  CopyToHost(buffer, bytes);
  return {buffer.type, std::move(bytes)};
}

void RunTestCase(const TestCase& test, Device& device, const CompileOptions& options) {
  std::vector<Buffer> arguments;
  for (const Literal& literal : test.arguments) arguments.push_back(Upload(literal, device));
  const std::vector<Buffer> results = Executable(test.module, device, options).Run(arguments);
  for (const Buffer& result : results) result.ready.Wait();

  for (const Expectation& expectation : test.expectations) {
    const auto* written = std::get_if<Literal>(&expectation.expected);
    const Literal expected = written != nullptr ? *written : Download(results[std::get<size_t>(expectation.expected)]);
    try {
      RequireMatch(Download(results[expectation.actual]), expected, expectation.tolerance);
    } catch (const Error& error) {
      throw error.WithContext(expectation.source);
    }
  }
}

// The participants all run on the one device, each on a thread of its own.
std::vector<Literal> RunSideBySide(std::vector<Module> modules, const Grid& grid, std::span<const Literal> arguments,
                                   Device& device, const CompileOptions& options) {
  ParallelProgram program = {.name = "run_parallel", .grid = grid};
  ParallelExecutable::Shares shares;
  for (Module& module : modules) {
    SetParticipantGrid(module, grid);
    program.programs.push_back(device.Compile(module, options));
    const size_t count = std::min(module.entry().body.arguments.size(), arguments.size());
    std::vector<Buffer>& own = shares.emplace_back();
    for (const Literal& literal : arguments.first(count)) own.push_back(Upload(literal, device));
    arguments = arguments.subspan(count);
  }
  if (!arguments.empty()) throw InvalidArgument("run_parallel has {} operands that no program takes", arguments.size());
  const ParallelExecutable executable(std::move(program), std::vector<Assignee>(modules.size(), {&device}));
  std::vector<Literal> results;
  for (const std::vector<Buffer>& own : executable.Run(executable.Prepare(shares))) {
    for (const Buffer& result : own) results.push_back(Download(result));
  }
  return results;
}

struct Outcome {
  std::vector<Error> failures;  // At most one for each module in the file.
  size_t module_count = 0;
  size_t check_count = 0;
};

void CheckPart(const TextPart& part, const std::string& path, Device& device, const CompileOptions& options,
               Outcome& outcome) {
  Module module = ReadModelText(part.text, path, part.first_line);
  if (module.functions.empty()) return;
  ++outcome.module_count;
  const auto run = [&](std::vector<Module> modules, const Grid& grid, std::span<const Literal> arguments) {
    return RunSideBySide(std::move(modules), grid, arguments, device, options);
  };
  const TestCase test = MakeTestCase(std::move(module), run);
  outcome.check_count += test.expectations.size();
  RunTestCase(test, device, options);
}

Outcome CheckFile(const std::string& path, Device& device, const CompileOptions& options) {
  Outcome outcome;
  try {
    const MappedFile file(path);
    for (const TextPart& part :
         SplitModelText({reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size()})) {
      try {
        CheckPart(part, path, device, options, outcome);
      } catch (...) {
        outcome.failures.push_back(CurrentError());
      }
    }
  } catch (const Error& error) {
    outcome.failures.push_back(error);
  }
  if (outcome.failures.empty() && outcome.module_count == 0) {
    outcome.failures.push_back(InvalidArgument("the file holds no function")
                                   .WithAdvice("Give StableHLO text with a function that checks itself."));
  }
  return outcome;
}

}  // namespace

bool Check(const CheckOptions& options) {
  const Devices devices = OpenDevices();
  Device& device = FindDevice(devices, options.device);
  size_t failed = 0;
  for (const std::string& path : options.files) {
    const Outcome outcome = CheckFile(path, device, {.flush_subnormals = options.flush_subnormals});
    if (outcome.failures.empty()) {
      fmt::print("PASS {}{}\n", path, outcome.check_count == 0 ? " (runs, but has no checks)" : "");
    } else {
      fmt::print("FAIL {}\n", path);
      ++failed;
    }
    for (const Error& failure : outcome.failures) {
      fmt::print("  {}\n    advice: {}\n", failure.summary(), failure.advice());
    }
    std::fflush(stdout);
  }
  fmt::print("{} passed, {} failed\n", options.files.size() - failed, failed);
  return failed == 0;
}

}  // namespace berth::cli

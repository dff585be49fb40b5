#include <fmt/core.h>

#include <cstdio>

#include "api/devices.h"
#include "base/error.h"
#include "base/file.h"
#include "cli/check/test_case.h"
#include "cli/commands.h"
#include "import/model.h"
#include "runtime/executable.h"

namespace berth::cli {
namespace {

Buffer Upload(const Literal& literal, Device& device) {
  std::vector<std::byte> bytes(literal.type().byte_size());
  literal.CopyTo(bytes.data());
  return CopyToDevice(device, literal.type(), bytes);
}

Literal Download(const Buffer& buffer) {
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
  if (const size_t count = DevicesNeeded(module); count > 1) {
    throw Unimplemented("{}:{}: needs several devices: the module runs on {}", path, part.first_line, count)
        .WithAdvice("Leave the file out: `berth check` runs each module on one device.");
  }
  const TestCase test = MakeTestCase(std::move(module));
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

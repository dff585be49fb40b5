#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "api/devices.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/tensor_names.h"
#include "import/model.h"
#include "runtime/polymorphic_executable.h"

namespace berth::cli {
namespace {

std::string FormatBytes(int64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 1, kUnits[unit]);
}

struct Row {
  std::string label;
  std::string value;
};

void PrintSection(const std::string& title, const std::vector<Row>& rows) {
  size_t width = 0;
  for (const Row& row : rows) width = std::max(width, row.label.size());
  fmt::print("{}\n", title);
  for (const Row& row : rows) fmt::print("  {:{}}  {}\n", row.label, width, row.value);
}

void PrintSignature(const Function& function) {
  std::vector<Row> arguments;
  for (const Value* argument : function.body.arguments) {
    arguments.push_back({ArgumentName(function, arguments.size()), argument->type.ToString()});
  }
  PrintSection("Arguments", arguments);

  std::vector<Row> results;
  for (const std::string& name : ResultNames(function)) {
    results.push_back({name, function.body.results[results.size()]->type.ToString()});
  }
  PrintSection("Results", results);
}

void PrintPlan(const ProgramSummary& summary, const Device& device) {
  std::vector<Row> steps;
  for (const ProgramSummary::Step& step : summary.steps) {
    steps.push_back({std::string(2 * static_cast<size_t>(step.depth), ' ') + step.name, step.detail});
  }
  PrintSection(fmt::format("Kernels on {}", device.info().name()), steps);
  PrintSection("Memory", {{"arguments", FormatBytes(summary.parameter_bytes)},
                          {"results", FormatBytes(summary.result_bytes)},
                          {"constants", FormatBytes(summary.constant_bytes)},
                          {"temporaries", FormatBytes(summary.arena_bytes)}});
}

}  // namespace

void Inspect(const ModelOptions& options) {
  const Devices devices = OpenDevices();
  Device& device = FindDevice(devices, options.device);
  const Module module = ReadModelFile(options.model);
  // First, so that it is there to read even if what follows fails.
  PrintSignature(module.entry());

  const Inputs inputs(module.entry(), options.inputs);
  if (inputs.is_complete()) {
    PrintPlan(PolymorphicExecutable(module, device).For(inputs.ShareWith(device))->Summarize(), device);
    return;
  }
  if (!inputs.has_static_shapes()) {
    fmt::print("Kernels and memory depend on the unknown dimensions: pass --input to fix them.\n");
    return;
  }
  PrintPlan(Executable(module, device, inputs.compile_options()).Summarize(), device);
}

}  // namespace berth::cli

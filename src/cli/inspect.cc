#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/open_model.h"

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

void PrintTensors(const std::string& title, const std::vector<TensorSpec>& tensors) {
  std::vector<Row> rows;
  for (const TensorSpec& tensor : tensors) rows.push_back({tensor.name, tensor.TypeName()});
  PrintSection(title, rows);
}

void PrintSignature(const OpenModel& model) {
  std::vector<Row> names;
  for (const Signature& signature : model.session.signatures()) {
    names.push_back({signature.name, &signature == &model.signature ? "shown below" : "choose it with --signature"});
  }
  if (names.size() > 1) PrintSection("Signatures", names);
  PrintTensors("Arguments", model.signature.inputs);
  PrintTensors("Results", model.signature.outputs);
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
  OpenModel model(options);
  // First, so that it is there to read even if what follows fails.
  PrintSignature(model);

  const Inputs inputs(model.signature, options.inputs);
  if (!inputs.has_static_shapes()) {
    fmt::print("Kernels and memory depend on the unknown dimensions: pass --input to fix them.\n");
    return;
  }
  PrintPlan(model.session.Prepare(model.signature, inputs.ShareWith(model.device)), model.device);
}

}  // namespace berth::cli

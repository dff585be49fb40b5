#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/open_model.h"
#include "cli/placement_graph.h"

namespace berth::cli {
namespace {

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

void PrintPlan(const ProgramSummary& summary, const std::string& device) {
  std::vector<Row> steps;
  for (const ProgramSummary::Step& step : summary.steps) {
    steps.push_back({std::string(2 * static_cast<size_t>(step.depth), ' ') + step.name, step.detail});
  }
  PrintSection(fmt::format("Kernels on {}", device), steps);
  PrintSection("Memory", {{"arguments", FormatBytes(summary.parameter_bytes)},
                          {"results", FormatBytes(summary.result_bytes)},
                          {"constants", FormatBytes(summary.constant_bytes)},
                          {"temporaries", FormatBytes(summary.arena_bytes)}});
}

void PrintPlacement(const PlacementSummary& placement) {
  std::vector<std::string> devices;
  for (const PlacementSummary::Part& part : placement.parts) {
    devices.push_back(part.device);
    if (!placement.are_parts_alike) PrintPlan(part.program, part.device);
  }
  if (placement.are_parts_alike) {
    PrintPlan(placement.parts[0].program,
              fmt::format("{}{}", devices.size() > 1 ? "each of " : "", fmt::join(devices, ", ")));
  }
  if (devices.size() == 1) return;

  std::vector<Row> splits;
  for (const PlacementSummary::Split& split : placement.splits) {
    splits.push_back({split.name, fmt::format("{} in {} parts", split.type, fmt::join(split.cuts, "x"))});
  }
  if (!splits.empty()) PrintSection("Sharded arguments", splits);
  std::vector<Row> edges;
  for (const PlacementSummary::Edge& edge : placement.edges) {
    edges.push_back(
        {fmt::format("{} -> {}", NameOfEnd(placement, edge.from), NameOfEnd(placement, edge.to)), DescribeLoad(edge)});
  }
  PrintSection("Transfers", edges);
  std::vector<Row> gatherings;
  for (const Gathering& gathering : placement.gatherings) {
    gatherings.push_back({fmt::format("{} {}", gathering.op, ToString(gathering.location)), gathering.type.ToString()});
  }
  if (!gatherings.empty()) PrintSection("Gathered, because the op cannot work on the parts", gatherings);
}

}  // namespace

void Inspect(const InspectOptions& options) {
  OpenModel model(options, /*wants_placement=*/!options.graph.empty());
  // First, so that it is there to read even if what follows fails.
  PrintSignature(model);

  const Inputs inputs(model.signature, options.inputs);
  if (!inputs.has_static_shapes()) {
    if (!options.graph.empty()) inputs.RequireAll();
    fmt::print("Kernels and memory depend on the unknown dimensions: pass --input to fix them.\n");
    return;
  }
  const ProgramSummary summary = model.session.Prepare(model.signature, inputs.ShareWith(model.device));
  if (summary.placement == nullptr) return PrintPlan(summary, model.device.info().name());
  PrintPlacement(*summary.placement);
  if (!options.graph.empty()) WriteFile(options.graph, DrawPlacement(*summary.placement));
}

}  // namespace berth::cli

#include "compile/program.h"

#include <fmt/format.h>

#include <map>
#include <set>

namespace berth {
namespace {

std::string_view KindOf(const Step& step) {
  if (const auto* primitive = std::get_if<Primitive>(&step.work)) return ShortName(primitive->op);
  if (std::holds_alternative<Kernel>(step.work)) return "kernel";
  if (std::holds_alternative<Contraction>(step.work)) return "product";
  if (std::holds_alternative<Copy>(step.work)) return "copy";
  if (std::holds_alternative<Blockwise>(step.work)) return "blocks";
  return std::holds_alternative<Loop>(step.work) ? "while" : "branch";
}

std::string Describe(const Contraction& contraction) {
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  for (size_t axis = 0; axis < contraction.extents.size(); ++axis) {
    const int64_t extent = contraction.extents[axis];
    if (contraction.result.strides[axis] == 0) {
      depth *= extent;
    } else if (contraction.rhs.strides[axis] == 0) {
      rows *= extent;
    } else if (contraction.lhs.strides[axis] == 0) {
      columns *= extent;
    } else {
      batch *= extent;
    }
  }
  const std::string times = batch == 1 ? "" : fmt::format(", {} times", batch);
  return fmt::format("{} {}x{} by {}x{}{}", contraction.type, rows, depth, depth, columns, times);
}

std::string Describe(const Blockwise& blockwise) {
  const Program& body = *blockwise.bodies[0];
  std::vector<std::string> steps;
  for (const Step& step : body.main.steps) steps.push_back(fmt::format("{} {}", KindOf(step), Describe(step, body)));
  return fmt::format("{} of: {}", fmt::join(blockwise.counts, "x"), fmt::join(steps, "; "));
}

}  // namespace

void ListBuffers(Step& step) {
  step.reads.clear();
  step.writes.clear();
  for (const Node& node : std::get<Kernel>(step.work).nodes) {
    if (node.kind == NodeKind::kLoad) step.reads.push_back(node.buffer);
    if (node.kind == NodeKind::kStore) step.writes.push_back(node.buffer);
  }
}

std::vector<const Block*> BlocksOf(const Step& step) {
  std::vector<const Block*> blocks;
  if (const auto* loop = std::get_if<Loop>(&step.work)) blocks = {&loop->condition, &loop->body};
  if (const auto* branch = std::get_if<Branch>(&step.work)) {
    for (const Block& block : branch->blocks) blocks.push_back(&block);
  }
  return blocks;
}

std::string NameOf(std::span<const Step> steps) {
  std::map<std::string_view, std::set<int>> lines_by_file;
  for (const Step& step : steps) {
    for (const Location& source : step.sources) {
      if (!source || source->file.empty()) continue;
      const std::string_view path = source->file;
      lines_by_file[path.substr(path.rfind('/') + 1)].insert(source->line);
    }
  }
  std::string name(KindOf(steps[0]));
  for (const auto& [file, lines] : lines_by_file) {
    name += *lines.rbegin() == 0 ? fmt::format(" {}", file) : fmt::format(" {}:{}", file, fmt::join(lines, ","));
  }
  return name;
}

std::string Describe(const Step& step, const Program& program) {
  if (const auto* kernel = std::get_if<Kernel>(&step.work)) return Describe(*kernel);
  if (const auto* contraction = std::get_if<Contraction>(&step.work)) return Describe(*contraction);
  if (const auto* primitive = std::get_if<Primitive>(&step.work)) {
    return fmt::format("{}", fmt::join(primitive->operand_types, ", "));
  }
  if (const auto* blockwise = std::get_if<Blockwise>(&step.work)) return Describe(*blockwise);
  if (const auto* loop = std::get_if<Loop>(&step.work)) return fmt::format("{} carried", loop->carries.size());
  if (const auto* branch = std::get_if<Branch>(&step.work)) return fmt::format("{} ways", branch->blocks.size());
  return fmt::format("{} bytes", program.buffers[step.writes[0]].size);
}

}  // namespace berth

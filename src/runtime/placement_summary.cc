#include "runtime/placement_summary.h"

#include <map>

#include "compile/core/communication.h"
#include "compile/program.h"

namespace berth {
namespace {

template <typename Visit>
void ForEachPrimitive(const Block& block, bool is_in_loop, const Visit& visit) {
  for (const Step& step : block.steps) {
    if (const auto* primitive = std::get_if<Primitive>(&step.work)) visit(*primitive, is_in_loop);
    for (const Block* inner : BlocksOf(step)) {
      ForEachPrimitive(*inner, is_in_loop || std::holds_alternative<Loop>(step.work), visit);
    }
  }
}

int64_t TotalBytes(const std::vector<Type>& types) {
  int64_t bytes = 0;
  for (const Type& type : types) bytes += type.byte_size();
  return bytes;
}

}  // namespace

PlacementSummary Summarize(const ParallelExecutable& executable) {
  const ParallelProgram& program = executable.program();
  const int count = static_cast<int>(program.programs.size());
  std::map<std::pair<int, int>, PlacementSummary::Edge> edges;
  const auto add = [&](int from, int to, int64_t bytes, bool is_in_loop) {
    if (from == to || bytes == 0) return;
    PlacementSummary::Edge& edge = edges.try_emplace({from, to}, PlacementSummary::Edge{from, to}).first->second;
    (is_in_loop ? edge.bytes_per_round : edge.bytes) += bytes;
  };

  std::map<int64_t, int> senders;  // By channel.
  for (int part = 0; part < count; ++part) {
    ForEachPrimitive(program.programs[part]->main, false, [&](const Primitive& primitive, bool /*is_in_loop*/) {
      if (primitive.op == OpKind::kSend) senders[primitive.attributes.Ints("channels")[part]] = part;
    });
  }
  senders.erase(-1);

  PlacementSummary summary = {.are_parts_alike = std::ranges::count(program.programs, program.programs[0]) == count,
                              .gatherings = program.gatherings};
  for (size_t i = 0; i < program.parameter_names.size(); ++i) {
    const Distribution& parameter = program.parameters[i];
    if (Product(parameter.cuts) > 1)
      summary.splits.push_back({program.parameter_names[i], parameter.type, parameter.cuts});
  }
  for (int part = 0; part < count; ++part) {
    const Executable& local = executable.local_executables()[part];
    summary.parts.push_back({local.device().info().name(), local.Summarize()});
    add(PlacementSummary::kHost, part, TotalBytes(local.parameter_types()), false);
    add(part, PlacementSummary::kHost, TotalBytes(local.result_types()), false);
    ForEachPrimitive(program.programs[part]->main, false, [&](const Primitive& primitive, bool is_in_loop) {
      const int64_t bytes = TotalBytes(primitive.result_types);
      if (primitive.op == OpKind::kRecv) {
        const auto sender = senders.find(primitive.attributes.Ints("channels")[part]);
        if (sender != senders.end()) add(sender->second, part, bytes, is_in_loop);
      } else if (IsExchange(primitive.op)) {
        const Exchange exchange = Exchange::Of(primitive.attributes);
        for (const int64_t source : exchange.SourcesOf(part)) {
          if (source != Exchange::kNoSource)
            add(static_cast<int>(source), part, bytes / exchange.source_count(), is_in_loop);
        }
      }
    });
  }
  for (const auto& [ends, edge] : edges) summary.edges.push_back(edge);
  return summary;
}

}  // namespace berth

#include "import/tensorflow/ops/op_table.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <ranges>

namespace berth::tensorflow {
namespace {

std::vector<std::string_view> Words(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto word : text | std::views::split(' ')) words.emplace_back(word.begin(), word.end());
  return words;
}

absl::flat_hash_map<std::string_view, const OpRow*> IndexRows() {
  absl::flat_hash_map<std::string_view, const OpRow*> rows;
  for (const OpRows family : {ArrayOps(), ControlOps(), ConvolutionOps(), HashingOps(), ImageOps(), IndexingOps(),
                              LinearAlgebraOps(), ListOps(), MathOps(), NeuralOps(), RandomOps(), ReductionOps(),
                              SlicingOps(), SparseOps(), StateOps(), SummaryOps(), TrainingOps(), XlaOps()}) {
    for (const OpRow& row : family) {
      for (const std::string_view name : Words(row.names)) BERTH_CHECK(rows.emplace(name, &row).second);
    }
  }
  return rows;
}

// A formula that gives bools, or part of a complex number, keeps the type that it gives.
Items RoundedBack(Tensor result, Tensor input) {
  const bool was_widened = BitWidth(input.element()) == 16 && result.element() == ElementType::kF32;
  return {was_widened ? Convert(result, input.element()) : result};
}

Items Invoke(OpRow::UnaryFormula formula, const Call& call) { return RoundedBack(formula(Widen(call[0])), call[0]); }

Items Invoke(OpRow::BinaryFormula formula, const Call& call) {
  return RoundedBack(formula(Widen(call[0]), Widen(call[1])), call[0]);
}

Items Invoke(Tensor (*translate)(const Call&), const Call& call) { return {translate(call)}; }
Items Invoke(Items (*translate)(const Call&), const Call& call) { return translate(call); }

Items Invoke(void (*translate)(const Call&), const Call& call) {
  translate(call);
  return {};
}

}  // namespace

Items OpRow::Translate(const Call& call) const {
  return std::visit([&](auto function) { return Invoke(function, call); }, how);
}

const OpRow* FindOp(std::string_view name) {
  // Never destroyed, because other threads may translate while the process exits.
  static const auto* const rows = new auto(IndexRows());
  const auto found = rows->find(name);
  return found == rows->end() ? nullptr : found->second;
}

size_t ResultPosition(std::string_view op, const Endpoint& endpoint) {
  const OpRow* row = endpoint.group.empty() ? nullptr : FindOp(op);
  if (row == nullptr || row->results.empty()) return endpoint.index;
  const std::vector<std::string_view> groups = Words(row->results);
  return std::ranges::find(groups, endpoint.group) - groups.begin() + endpoint.index;
}

}  // namespace berth::tensorflow

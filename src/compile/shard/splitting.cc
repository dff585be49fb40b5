#include "compile/shard/splitting.h"

#include <algorithm>

#include "compile/core/core_ops.h"
#include "compile/lower/lowering.h"

namespace berth::shard {
namespace {

using enum OpKind;
using enum Factor::Kind;

bool HasFactor(const Rule& rule, size_t tensor, int64_t factor) {
  return std::ranges::any_of(rule.tensors[tensor], [&](const Dims& factors) { return Contains(factors, factor); });
}

// A minor factor can be split only where all the factors before it are split to the full.
void DropUnreachableAxes(const Rule& rule, std::vector<Axes>& by_factor, const AxisTable& table) {
  for (const std::vector<Dims>& tensor : rule.tensors) {
    for (const Dims& dimension : tensor) {
      bool is_reachable = true;
      for (const int64_t factor : dimension) {
        if (!is_reachable && !by_factor[factor].empty()) {
          by_factor[factor].clear();
          return DropUnreachableAxes(rule, by_factor, table);
        }
        is_reachable = is_reachable && table.Size(by_factor[factor]) == rule.factors[factor].size;
      }
    }
  }
}

}  // namespace

std::vector<Axes> ChooseAxes(const Op& op, const Rule& rule, std::span<const Sharding* const> shardings, Axes reserved,
                             const AxisTable& table) {
  std::vector<Axes> chosen(rule.factors.size());
  if (std::ranges::all_of(shardings, [](const Sharding* sharding) { return sharding->UsedAxes().empty(); }))
    return chosen;
  std::vector<std::vector<Axes>> offers;
  for (const Sharding* sharding : shardings) offers.push_back(rule.AxesByFactor(offers.size(), *sharding, table));
  const auto choose = [&](int64_t factor, const Axes& axes) {
    if (rule.factors[factor].kind == kWhole || !chosen[factor].empty()) return;
    for (const int64_t axis : axes) {
      if (!table.AreIndependent(Concatenated(reserved, {axis}))) return;
      chosen[factor].push_back(axis);
      reserved.push_back(axis);
    }
  };
  const Dims factors = Sequence(std::ssize(chosen));
  const size_t operand_count = op.operands.size();

  // Operands that are split alike along a reduced factor stay where they are, and the results are combined.
  for (const int64_t factor : factors) {
    std::optional<Axes> agreed;
    for (size_t i = 0; i < operand_count && rule.factors[factor].kind == kReduced; ++i) {
      if (HasFactor(rule, i, factor)) agreed = CommonPrefix(agreed.value_or(offers[i][factor]), offers[i][factor]);
    }
    if (agreed) choose(factor, *agreed);
  }
  // Then the results are made where they are wanted.
  for (size_t i = operand_count; i < offers.size(); ++i) {
    for (const int64_t factor : factors) choose(factor, offers[i][factor]);
  }
  // The axes that are left keep the largest operands from moving.
  Dims by_size = Sequence(std::ssize(op.operands));
  std::ranges::stable_sort(by_size, std::greater(), [&](int64_t i) { return op.operands[i]->type.element_count(); });
  for (const int64_t i : by_size) {
    for (const int64_t factor : factors) choose(factor, offers[i][factor]);
  }
  DropUnreachableAxes(rule, chosen, table);
  return chosen;
}

bool IsLinearIn(const Op& op, std::span<const Axes> pending) {
  const int64_t sum_count = std::ranges::count_if(pending, [](const Axes& axes) { return !axes.empty(); });
  if (sum_count == 0) return false;
  switch (op.kind) {
    case kAdd:
    case kConcatenate:
    case kSubtract:
      return std::ranges::count(pending, pending[0]) == std::ssize(pending);
    case kBroadcastInDim:
    case kNegate:
    case kReshape:
    case kReverse:
    case kSlice:
    case kTranspose:
      return true;
    case kConvert:
      return IsFloat(op.operands[0]->type.element()) && IsFloat(op.type().element());
    case kDotGeneral:
    case kMultiply:
      return sum_count == 1;
    case kReduce:
      return SimpleCombiner(op.regions[0]) == kAdd && IsSplatOf(op.operands[1], 0);
    default:
      return false;
  }
}

bool IsLastResort(const Rule& rule, size_t operand, const Sharding& current, const Sharding& needed) {
  for (size_t dim = 0; dim < current.dims.size(); ++dim) {
    if (StartsWith(needed.dims[dim], current.dims[dim])) continue;
    const Dims& factors = rule.tensors[operand][dim];
    if (factors.size() != 1) return true;
    const Factor& factor = rule.factors[factors[0]];
    if (factor.kind == kWhole || factor.kind == kShifted || !factor.allows_padding) return true;
  }
  return false;
}

}  // namespace berth::shard

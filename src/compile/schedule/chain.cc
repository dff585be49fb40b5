#include "compile/schedule/chain.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <numeric>

namespace berth {
namespace {

bool IsIndependent(Step& step, int axis) {
  if (const auto* kernel = std::get_if<Kernel>(&step.work);
      kernel != nullptr && HasAxis(kernel->sequential_axes, axis)) {
    return false;
  }
  const auto writes_twice = [&](const Access& access) {
    return access.kind == Access::kWrite && access.index->strides[axis] == 0;
  };
  return std::ranges::none_of(AccessesOf(step), writes_twice);
}

// The axis that goes through the whole buffer, while the others stay within one of its steps.
std::optional<int> OutermostAxis(const Access& access, Dims extents, int64_t bytes) {
  const AffineIndex& index = *access.index;
  for (int axis = 0; axis < std::ssize(extents) && !access.is_displaced; ++axis) {
    const int64_t stride = index.strides[axis];
    if (extents[axis] == 1 || stride * extents[axis] * ByteWidth(access.type) != bytes) continue;
    extents[axis] = 1;
    return index.Lowest(extents) >= 0 && index.Highest(extents) < stride ? std::optional(axis) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::vector<Access> AccessesOf(Step& step) {
  if (auto* product = std::get_if<Contraction>(&step.work)) {
    return {{Access::kRead, product->type, &product->lhs, &step.reads.front()},
            {Access::kRead, product->type, &product->rhs, &step.reads[1]},
            {Access::kWrite, product->type, &product->result, &step.writes.front()}};
  }
  std::vector<Access> accesses;
  for (Node& node : std::get<Kernel>(step.work).nodes) {
    if (!node.has_index()) continue;
    const Access::Kind kind = node.kind == NodeKind::kLoad    ? Access::kRead
                              : node.kind == NodeKind::kStore ? Access::kWrite
                                                              : Access::kCount;
    accesses.push_back({kind, node.type, &node.index, &node.buffer, node.dynamic_offset() != kNoNode});
  }
  return accesses;
}

Dims& ExtentsOf(Step& step) {
  auto* product = std::get_if<Contraction>(&step.work);
  return product != nullptr ? product->extents : std::get<Kernel>(step.work).extents;
}

bool CanJoinChain(const Step& step) {
  if (step.update) return false;
  const auto* product = std::get_if<Contraction>(&step.work);
  if (product != nullptr) return !product->displacements[0] && !product->displacements[1];
  return std::holds_alternative<Kernel>(step.work);
}

void Chain::Add(Step step) { steps_.push_back(std::move(step)); }

absl::flat_hash_map<BufferId, int64_t> Chain::Links() {
  absl::flat_hash_set<BufferId> written;
  absl::flat_hash_map<BufferId, int64_t> links;
  for (const Step& step : steps_) {
    for (const BufferId buffer : step.reads) {
      if (written.contains(buffer)) links[buffer] = program_->buffers[buffer].size / out_of_ * kept_;
    }
    written.insert(step.writes.begin(), step.writes.end());
  }
  return links;
}

std::optional<Chain::Cut> Chain::FindCut() {
  const absl::flat_hash_map<BufferId, int64_t> links = Links();
  Cut cut;
  for (Step& step : steps_) {
    std::optional<int> common;
    for (const Access& access : AccessesOf(step)) {
      const auto link = links.find(*access.buffer);
      if (access.kind == Access::kCount || link == links.end()) continue;
      const std::optional<int> axis = OutermostAxis(access, ExtentsOf(step), link->second);
      if (!axis || (common && common != axis)) return std::nullopt;
      common = axis;
    }
    if (!common || !IsIndependent(step, *common)) return std::nullopt;
    cut.axes.push_back(*common);
    cut.count = std::gcd(cut.count, ExtentsOf(step)[*common]);
  }
  return cut.count > 1 ? std::optional(cut) : std::nullopt;
}

void Chain::Narrow(const Cut& cut, int64_t kept) {
  for (size_t i = 0; i < steps_.size(); ++i) {
    int64_t& extent = ExtentsOf(steps_[i])[cut.axes[i]];
    extent = extent / cut.count * kept;
  }
  kept_ *= kept;
  out_of_ *= cut.count;
}

}  // namespace berth

// The rules for ops that exchange values with other devices or the host.
//
// How many devices there are is known only when the program is compiled, so the ids are not checked against that.
#include <absl/container/flat_hash_set.h>

#include "ir/verify/checks.h"

namespace berth::verify {
namespace {

constexpr int64_t kMaxDevices = 1 << 20;

// A matrix of device ids.
Dims IdsAttribute(const Op& op, std::string_view name, const Dims& shape) {
  const Literal& ids = op.attributes.Tensor(name);
  RequireKind(name, ids.type(), kIntegers);
  RequireShape(name, ids.type(), shape);
  RequireAtMost("the number of device ids", ids.type().element_count(), kMaxDevices);
  return ids.ToInts();
}

void RequireNewId(std::string_view what, int64_t id, absl::flat_hash_set<int64_t>& seen) {
  RequireDimension(what, id, kMaxDevices);
  if (!seen.insert(id).second) throw InvalidArgument("{} must appear once, and {} appears twice", what, id);
}

void CheckReplicaGroups(const Op& op) {
  constexpr int64_t kFiller = -1;  // Pads the rows of the smaller groups.
  absl::flat_hash_set<int64_t> seen;
  for (const int64_t id : IdsAttribute(op, "replica_groups", {kUnknownDim, kUnknownDim})) {
    if (id != kFiller) RequireNewId("each id in replica_groups", id, seen);
  }
  const Attribute* uses_global_ids = op.attributes.Find("use_global_device_ids");
  if (uses_global_ids != nullptr && *uses_global_ids == Attribute(true)) {
    RequireAtLeast("with use_global_device_ids, channel_id", op.attributes.Int("channel_id"), 1);
  }
}

// The operands that have a result each. With a dynamic root, one more holds the root for each of them.
std::span<Value* const> CheckCollective(const Op& op) {
  CheckReplicaGroups(op);
  const Attribute* dynamic_root = op.attributes.Find("has_dynamic_root");
  const bool has_roots = dynamic_root != nullptr && *dynamic_root == Attribute(true);
  RequireAtLeast("the number of results", std::ssize(op.results), 1);
  RequireCount("operands", op.operands.size(), op.results.size() + (has_roots ? 1 : 0));
  if (has_roots) RequireIndexVector("the roots", op.operands.back()->type, std::ssize(op.results));
  return std::span(op.operands).first(op.results.size());
}

void AllGather(const Op& op) {
  for (size_t i = 0; const Value* operand : CheckCollective(op)) {
    const Type& result = Result(op, i++);
    Dims shape = operand->type.dims();
    const int64_t axis = DimensionAttribute(op, "all_gather_dim", std::ssize(shape));
    const int64_t part = std::exchange(shape[axis], kUnknownDim);
    RequireShapeAndElementOf("each result", result, shape, operand->type);
    RequireMultiple("the gathered size", result.dim(axis), part);
  }
}

void AllReduce(const Op& op) {
  const std::span<Value* const> operands = CheckCollective(op);
  for (size_t i = 0; i < operands.size(); ++i) {
    RequireReducer(op.regions[0], operands.subspan(i, 1));
    RequireShapeAndElementOf("each result", Result(op, i), Operand(op, i).dims(), op.regions[0].results[0]->type);
  }
}

void ReduceScatter(const Op& op) {
  RequireReducer(op.regions[0], CheckCollective(op));
  Dims shape = Operand(op, 0).dims();
  const int64_t axis = DimensionAttribute(op, "scatter_dimension", std::ssize(shape));
  const int64_t whole = std::exchange(shape[axis], kUnknownDim);
  RequireShapeAndElementOf("the result", op.type(), shape, op.regions[0].results[0]->type);
  RequireMultiple("the scattered size", whole, op.type().dim(axis));
}

void AllToAll(const Op& op) {
  const int64_t parts = SizeAttribute(op, "split_count", 1);
  for (size_t i = 0; const Value* operand : CheckCollective(op)) {
    Dims shape = operand->type.dims();
    int64_t& split = shape[DimensionAttribute(op, "split_dimension", std::ssize(shape))];
    RequireMultiple("the size that is split", split, parts);
    if (split != kUnknownDim) split /= parts;
    int64_t& joined = shape[DimensionAttribute(op, "concat_dimension", std::ssize(shape))];
    RequireAtMost("the size that is joined", joined, kMaxSize / parts);
    if (joined != kUnknownDim) joined *= parts;
    RequireShapeAndElementOf("each result", Result(op, i++), shape, operand->type);
  }
  const Type& groups = op.attributes.Tensor("replica_groups").type();
  if (groups.element_count() != 0) CommonSize("split_count and the size of a group", parts, groups.dim(1));
}

void CollectiveBroadcast(const Op& op) { RequireSameTypes("results", op.results, CheckCollective(op)); }

void CollectivePermute(const Op& op) {
  const Dims pairs = IdsAttribute(op, "source_target_pairs", {kUnknownDim, 2});
  absl::flat_hash_set<int64_t> sources;
  absl::flat_hash_set<int64_t> targets;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    RequireNewId("each source", pairs[i], sources);
    RequireNewId("each target", pairs[i + 1], targets);
  }
  RequireSameTypes("results", op.results, op.operands);
}

void RequireEndsInToken(std::string_view what, const Values& values) {
  if (values.empty()) throw InvalidArgument("{} must be a token, and there is none", what);
  RequireSameType(what, values.back()->type, Type::Token());
}

void Transfer(const Op& op) {
  RequireEndsInToken("the last operand", op.operands);
  RequireEndsInToken("the last result", op.results);
}

void DeviceId(const Op& op) { RequireScalar("the result", op.type(), ElementType::kU32); }

using enum OpKind;
constexpr Rule kRules[] = {
    {kAllGather, AllGather},
    {kAllReduce, AllReduce},
    {kAllToAll, AllToAll},
    {kCollectiveBroadcast, CollectiveBroadcast},
    {kCollectivePermute, CollectivePermute},
    {kCollectiveReduce, AllReduce},
    {kInfeed, Transfer, true},
    {kOutfeed, Transfer, true},
    {kPartitionId, DeviceId},
    {kRecv, Transfer, true},
    {kReduceScatter, ReduceScatter},
    {kReplicaId, DeviceId},
    {kSend, Transfer, true},
};

}  // namespace

std::span<const Rule> CommunicationRules() { return kRules; }

}  // namespace berth::verify

// Communication. Every collective becomes exchanges of bytes with ordinary ops around them, so that its arithmetic
// fuses with its neighbours, takes any type and body, and gives the same bits on every participant and transport.
#include <map>

#include "base/error.h"
#include "base/math.h"
#include "compile/core/communication.h"
#include "compile/core/scalar_ops.h"
#include "compile/grid.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;

// Up to this many bytes, waiting for the others a second time costs more than each adding up everything.
constexpr int64_t kMaxGatheredSum = 64 << 10;

using Groups = std::vector<Dims>;

Error NeedsMoreDevices(std::string_view reason, const Grid& grid) {
  return InvalidArgument("{}, and the program is compiled for {} of {} partitions", reason,
                         grid.replicas == 1 ? "1 replica" : fmt::format("{} replicas", grid.replicas), grid.partitions)
      .WithAdvice("Run the program on as many devices as it was exported for. BERTH_CPU_DEVICES=N makes N of them.");
}

// The rows of a matrix of ids, without the -1 that pads the shorter ones.
Groups RowsOf(const Literal& matrix, int64_t id_count, const Grid& grid) {
  const Dims ids = matrix.ToInts();
  Groups rows;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] >= id_count) throw NeedsMoreDevices(fmt::format("the op is among the devices {}", ToString(ids)), grid);
    if (i % matrix.type().dim(1) == 0) rows.emplace_back();
    if (ids[i] >= 0) rows.back().push_back(ids[i]);
  }
  std::erase(rows, Dims());
  return rows;
}

// The groups, or the pairs of a source and a target, as participants. The specification has four ways to read the ids.
Groups GroupsOf(const Op& op, const Grid& grid) {
  const Attribute* global = op.attributes.Find("use_global_device_ids");
  const bool has_channel = op.attributes.Int("channel_id") > 0;
  const bool are_participants = global != nullptr && *global == Attribute(true);
  const bool are_partitions = has_channel && global == nullptr;
  const int64_t id_count = are_participants ? grid.size() : are_partitions ? grid.partitions : grid.replicas;

  const bool has_pairs = op.attributes.Find("source_target_pairs") != nullptr;
  Groups rows = RowsOf(op.attributes.Tensor(has_pairs ? "source_target_pairs" : "replica_groups"), id_count, grid);
  if (rows.empty() && !has_pairs) rows = {Sequence(id_count)};
  if (are_participants) return rows;

  Groups groups;
  for (const Dims& row : rows) {
    for (int64_t other = 0; other < grid.size() / id_count; ++other) {
      const bool spans_partitions = has_channel && !are_partitions;
      if (other == 0 || !spans_partitions) groups.emplace_back();
      for (const int64_t id : row) {
        groups.back().push_back(are_partitions ? grid.Participant(other, id) : grid.Participant(id, other));
      }
    }
  }
  return groups;
}

Expr ParticipantNumber(Lowering& lowering) {
  const Type type(ElementType::kI32, {});
  if (ParticipantGrid(lowering.module()).size() == 1) return lowering.Wrap(lowering.builder().Zeros(type));
  return lowering.Wrap(lowering.builder().Emit(kPartitionId, {}, {&type, 1})[0]);
}

// Builds one collective among groups of one size. A participant that is in none of them gets zeros.
class Collective {
 public:
  Collective(Lowering& lowering, const Op& op, Groups groups)
      : lowering_(lowering),
        builder_(lowering.builder()),
        op_(op),
        groups_(std::move(groups)),
        size_(std::ssize(groups_[0])),
        ranks_(ParticipantGrid(lowering.module()).size(), -1) {
    for (const Dims& group : groups_) {
      for (int64_t rank = 0; rank < size_; ++rank) ranks_[group[rank]] = rank;
    }
  }

  // `root` is null unless the op has a dynamic one.
  Value* Lower(Value* operand, Value* root) {
    const Attributes& attributes = op_.attributes;
    if (!op_.regions.empty()) operand = builder_.Convert(operand, op_.regions[0].arguments[0]->type.element());
    switch (op_.kind) {
      case kAllGather:
        return Join(Gather(operand), attributes.Int("all_gather_dim"));
      case kAllReduce:
        return AllReduce(operand);
      case kAllToAll:
        return Join(Deal(Cut(operand, attributes.Int("split_dimension"))), attributes.Int("concat_dimension"));
      case kCollectiveBroadcast:
        return root == nullptr ? BroadcastFirst(operand) : Row(Gather(operand), root);
      case kCollectiveReduce: {
        const Expr is_root = root == nullptr ? Equal(Rank(), 0) : Equal(Rank(), root);
        return Select(is_root, lowering_.Wrap(AllReduce(operand)), builder_.Zeros(operand->type));
      }
      default: {
        // A large sum is made at once. Fused into a distant user, it would keep all its terms alive until then.
        Value* sum = SumOfRows(Deal(Cut(operand, attributes.Int("scatter_dimension"))));
        return operand->type.byte_size() > kMaxGatheredSum ? builder_.Materialize(sum) : sum;
      }
    }
  }

  // This participant's place in its group, or -1.
  Expr Rank() {
    Value* table = builder_.Constant(Literal::FromInts(ElementType::kI32, {std::ssize(ranks_)}, ranks_));
    return lowering_.Wrap(builder_.Take(table, ParticipantNumber(lowering_), {}));
  }

  // The groups are pairs, and the second of each gets the value of the first.
  Value* Permute(Value* value) {
    Exchange exchange = NewExchange(1);
    for (const Dims& pair : groups_) exchange.sources[pair[1]] = pair[0];
    return Emit(kCollectivePermute, value, value->type.dims(), exchange);
  }

 private:
  Exchange NewExchange(int64_t source_count) const {
    return {Dims(ranks_.size() * source_count, Exchange::kNoSource), Dims(ranks_.size(), 0)};
  }

  Exchange AmongGroups() const {
    Exchange exchange = NewExchange(size_);
    for (const Dims& group : groups_) {
      for (const int64_t member : group) std::ranges::copy(group, &exchange.sources[member * size_]);
    }
    return exchange;
  }

  Value* Emit(OpKind kind, Value* value, const Dims& dims, const Exchange& exchange) {
    const Type type = value->type.WithDims(dims);
    if (type.element_count() == 0) return builder_.Zeros(type);
    if (exchange.sources == Sequence(exchange.participant_count())) return builder_.Reshape(value, dims);
    return builder_.Emit(kind, {value}, {&type, 1}, exchange.ToAttributes())[0];
  }

  // A row for each member of the group.
  Value* Gather(Value* value) {
    return Emit(kAllGather, value, Concatenated({size_}, value->type.dims()), AmongGroups());
  }

  // Row i goes to member i, which gets a row from each member.
  Value* Deal(Value* rows) {
    Exchange exchange = AmongGroups();
    for (size_t i = 0; i < ranks_.size(); ++i) exchange.pieces[i] = std::max<int64_t>(ranks_[i], 0);
    return Emit(kAllToAll, rows, rows->type.dims(), exchange);
  }

  Value* BroadcastFirst(Value* value) {
    Exchange exchange = NewExchange(1);
    for (const Dims& group : groups_) {
      for (const int64_t member : group) exchange.sources[member] = group[0];
    }
    return Emit(kCollectivePermute, value, value->type.dims(), exchange);
  }

  // The parts of `value` along `axis`, as a row for each member.
  Value* Cut(Value* value, int64_t axis) {
    Dims dims = value->type.dims();
    if (dims[axis] % size_ != 0) {
      throw InvalidArgument("dimension {} of {} cannot be split among {} devices", axis, value->type, size_);
    }
    AffineIndex layout = AffineIndex::Dense(dims);
    dims[axis] /= size_;
    layout.strides.insert(layout.strides.begin(), dims[axis] * layout.strides[axis]);
    return builder_.View(value, Concatenated({size_}, dims), layout);
  }

  // The rows, one after another along `axis` of each.
  Value* Join(Value* rows, int64_t axis) {
    Dims order = Sequence(rows->type.rank() - 1, 1);
    Dims dims = Picked(rows->type.dims(), order);
    dims[axis] *= size_;
    order.insert(order.begin() + axis, 0);
    return builder_.Reshape(builder_.Transpose(rows, order), dims);
  }

  static Dims RowDims(const Value* rows) { return {rows->type.dims().begin() + 1, rows->type.dims().end()}; }

  Value* Row(Value* rows, Value* index) {
    const Dims dims = RowDims(rows);
    const Expr in_range = Min(Max(lowering_.Wrap(index), 0), size_ - 1).Convert(OffsetType(rows));
    return builder_.Take(rows, builder_.Broadcast(in_range * Product(dims), dims), AffineIndex::Dense(dims));
  }

  Value* SumOfRows(Value* rows) {
    const std::optional<OpKind> combiner = SimpleCombiner(op_.regions[0]);
    const ElementType type = rows->type.element();
    Values terms;
    for (int64_t i = 0; i < size_; ++i) {
      Value* term = builder_.Reshape(builder_.Slice(rows, 0, i, 1), RowDims(rows));
      terms.push_back(combiner && IsFloat(type) ? builder_.Convert(term, WideType(type)) : term);
    }
    for (int64_t gap = 1; gap < size_; gap *= 2) {
      for (int64_t i = 0; i + gap < size_; i += 2 * gap) {
        const Values pair = {terms[i], terms[i + gap]};
        terms[i] = combiner ? builder_.Apply(*combiner, pair) : lowering_.MapRegion(op_.regions[0], pair)[0];
      }
    }
    return builder_.Convert(terms[0], type);
  }

  Value* AllReduce(Value* value) {
    // Which of two comes first makes no difference to a commutative op, so each needs only the other's value.
    if (const std::optional<OpKind> combiner = SimpleCombiner(op_.regions[0]); combiner && size_ == 2) {
      Exchange swap = NewExchange(1);
      for (const Dims& pair : groups_) {
        swap.sources[pair[0]] = pair[1];
        swap.sources[pair[1]] = pair[0];
      }
      return builder_.Apply(*combiner, {value, Emit(kCollectivePermute, value, value->type.dims(), swap)});
    }
    if (value->type.byte_size() <= kMaxGatheredSum / size_) return SumOfRows(Gather(value));

    // Each member adds up one share, and then they gather the shares.
    const int64_t count = value->type.element_count();
    const int64_t padded_count = RoundUp(count, size_);
    Value* padded = Pad(builder_, builder_.Reshape(value, {count}), builder_.Number(value->type.element(), 0),
                        {{0}, {padded_count - count}, {0}});
    Value* sum = Join(Gather(SumOfRows(Deal(Cut(padded, 0)))), 0);
    return builder_.Reshape(builder_.Slice(sum, 0, 0, count), value->type.dims());
  }

  Lowering& lowering_;
  Builder& builder_;
  const Op& op_;
  Groups groups_;
  int64_t size_;
  Dims ranks_;  // By participant.
};

// A channel with pairs of a source and a target is a channel of its own for each pair.
Dims ChannelsOf(const Op& op, const Grid& grid) {
  const int64_t id = op.attributes.Int("channel_id");
  if (id < 0 || id > INT32_MAX) throw InvalidArgument("channel_id must be from 0 to {}, got {}", INT32_MAX, id);
  const int64_t first = id * (grid.size() + 1);
  if (op.attributes.Find("source_target_pairs") == nullptr) return Dims(grid.size(), first);
  Dims channels(grid.size(), -1);
  const Type& pairs = op.attributes.Tensor("source_target_pairs").type();
  if (!IsInteger(pairs.element()) || pairs.rank() != 2 || pairs.dim(1) != 2 || pairs.dim(0) > grid.size()) {
    throw InvalidArgument("source_target_pairs must have at most one pair of ids for each device, got {}", pairs);
  }
  for (const Dims& pair : GroupsOf(op, grid)) {
    channels[op.kind == kSend ? pair.front() : pair.back()] = first + 1 + pair.back();
  }
  return channels;
}

}  // namespace

Values LowerCollective(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Grid grid = ParticipantGrid(lowering.module());
  std::map<size_t, Groups> groups_by_size;
  for (Dims& group : GroupsOf(op, grid)) groups_by_size[group.size()].push_back(std::move(group));

  Values results(op.results.size(), nullptr);
  if (groups_by_size.empty()) return {builder.Zeros(operands[0]->type)};  // A permutation without pairs.
  for (auto& [size, groups] : groups_by_size) {
    Collective collective(lowering, op, std::move(groups));
    if (op.kind == kCollectivePermute) return {collective.Permute(operands[0])};
    for (int64_t i = 0; i < std::ssize(results); ++i) {
      const bool has_roots = operands.size() > results.size();
      Value* root = has_roots ? builder.Reshape(builder.Slice(operands.back(), 0, i, 1), {}) : nullptr;
      Value* result = collective.Lower(operands[i], has_roots ? builder.Convert(root, ElementType::kI32) : nullptr);
      if (!Accepts(op.results[i]->type, result->type)) {
        throw NeedsMoreDevices(fmt::format("the op makes {} of {}", op.results[i]->type, operands[i]->type), grid);
      }
      results[i] = results[i] == nullptr ? result : Select(collective.Rank() >= 0, lowering.Wrap(result), results[i]);
    }
  }
  return results;
}

Values LowerDeviceId(Lowering& lowering, const Op& op, const Values& /*operands*/) {
  const int64_t partitions = ParticipantGrid(lowering.module()).partitions;
  const Expr participant = ParticipantNumber(lowering);
  return {(op.kind == kReplicaId ? participant / partitions : participant % partitions).Convert(ElementType::kU32)};
}

// Partitioning leaves none of these, so this is one in a program for one device.
Values LowerManualComputation(Lowering& lowering, const Op& op, const Values& operands) {
  const Region& body = op.regions[0];
  if (TypesOf(body.arguments) != TypesOf(op.operands) || TypesOf(body.results) != TypesOf(op.results)) {
    throw NeedsMoreDevices("the body works on a share of each array", Grid());
  }
  return lowering.LowerRegion(body, operands);
}

Values LowerTransfer(Lowering& lowering, const Op& op, const Values& operands) {
  const Grid grid = ParticipantGrid(lowering.module());
  if (grid.size() == 1 || op.kind == kInfeed || op.kind == kOutfeed) {
    throw Unimplemented("the program has nothing to exchange values with")
        .WithAdvice("Pass the values as arguments and results, or through a callback.");
  }
  const Attributes attributes = {{"channels", ChannelsOf(op, grid)}, {"capacity", int64_t{0}}};
  Values results;
  if (op.kind == kSend) {
    lowering.builder().Emit(kSend, {operands.begin(), operands.end() - 1}, {}, attributes);
  } else {
    std::vector<Type> types;
    for (const Value* result : std::span(op.results).first(op.results.size() - 1)) {
      if (!result->type.is_tensor() || !result->type.is_static()) {
        throw Unimplemented("only tensors of known sizes can be received, got {}", result->type);
      }
      types.emplace_back(result->type.element(), result->type.dims());
    }
    results = lowering.builder().Emit(kRecv, {}, types, attributes);
  }
  results.push_back(operands.back());
  return results;
}

}  // namespace berth

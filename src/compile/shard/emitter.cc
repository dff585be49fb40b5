#include "compile/shard/emitter.h"

#include "compile/lower/lowering.h"
#include "ir/op_schema.h"

namespace berth::shard {
namespace {

using enum OpKind;
using enum ElementType;

// A collective that has a channel is among partitions, where one without is among replicas.
constexpr int64_t kAnyChannel = 1;

Literal Matrix(const std::vector<Dims>& rows, int64_t width) {
  Dims numbers;
  for (const Dims& row : rows) numbers.insert(numbers.end(), row.begin(), row.end());
  return Literal::FromInts(kI64, {std::ssize(rows), width}, numbers);
}

}  // namespace

Dims Resized(Dims dims, int64_t dim, int64_t size) {
  dims[dim] = size;
  return dims;
}

Op* Emitter::AddOp(OpKind kind, Values operands, std::span<const Type> types, Attributes attributes) {
  for (const AttributeSpec& spec : AttributeSpecs(kind)) {
    if (spec.default_value && attributes.Find(spec.name) == nullptr) attributes.Set(spec.name, *spec.default_value);
  }
  return region->ops.emplace_back(function_.NewOp(kind, std::move(operands), types, std::move(attributes), location));
}

Value* Emitter::Add(OpKind kind, Values operands, const Type& type, Attributes attributes) {
  return AddOp(kind, std::move(operands), {&type, 1}, std::move(attributes))->result();
}

Region Emitter::BuildRegion(std::span<const Type> arguments, absl::FunctionRef<Values(const Values&)> build) {
  Region inner;
  for (const Type& type : arguments) function_.AddArgument(inner, type);
  const Location outer_location = location;
  Region* const outer = std::exchange(region, &inner);
  inner.results = build(inner.arguments);
  region = outer;
  location = outer_location;
  return inner;
}

Value* Emitter::Constant(const Literal& literal) { return Add(kConstant, {}, literal.type(), {{"value", literal}}); }

Value* Emitter::Zeros(const Type& type) {
  if (type.kind() == Type::Kind::kToken) return Add(kCreateToken, {}, type);
  return Constant(Literal(type, std::vector<std::byte>(ByteWidth(type.element()))));
}

Value* Emitter::Nothing(ElementType type) {
  const ElementType part = PartType(type);
  std::vector<std::byte> bytes(ByteWidth(type));
  for (size_t start = 0; IsFloat(part) && start < bytes.size(); start += ByteWidth(part)) {
    Scalar::FromDouble(part, -0.0).Store(&bytes[start]);
  }
  return Constant(Literal(Type(type, {}), std::move(bytes)));
}

Value* Emitter::Index(int64_t number) { return Constant(Literal({}, Scalar::FromInt(kI64, number))); }

Value* Emitter::PerDevice(absl::FunctionRef<int64_t(int64_t)> number) {
  Dims numbers;
  for (int64_t device = 0; device < table_.device_count(); ++device) numbers.push_back(number(device));
  if (std::ranges::count(numbers, numbers[0]) == std::ssize(numbers)) return Index(numbers[0]);
  Value* table = Constant(Literal::FromInts(kI64, {std::ssize(numbers)}, numbers));
  return Reshape(DynamicSlice(table, 0, Convert(Add(kPartitionId, {}, Type(kU32, {})), kI64), 1), {});
}

Value* Emitter::Offset(const Axes& axes, int64_t step, int64_t first) {
  return PerDevice([&](int64_t device) { return first + step * table_.Coordinate(axes, device); });
}

Value* Emitter::Positions(const Dims& dims, int64_t dim, Value* start) {
  Value* line = Add(kIota, {}, Type(kI64, {dims[dim]}), {{"iota_dimension", int64_t{0}}});
  return Broadcast(Apply(kAdd, line, start), dims, {dim});
}

Value* Emitter::Apply(OpKind kind, Value* a, Value* b) { return Add(kind, {a, Broadcast(b, a->type.dims())}, a->type); }

Value* Emitter::Convert(Value* value, ElementType type) {
  return value->type.element() == type ? value : Add(kConvert, {value}, value->type.WithElement(type));
}

Value* Emitter::IsWithin(Value* index, int64_t begin, int64_t end) {
  const auto compare = [&](const char* direction, int64_t bound) {
    return Add(kCompare, {index, Broadcast(Index(bound), index->type.dims())}, index->type.WithElement(kBool),
               {{"comparison_direction", direction}});
  };
  Value* has_begun = compare("GE", begin);
  return Apply(kAnd, has_begun, compare("LT", end));
}

Value* Emitter::Select(Value* condition, Value* value, Value* otherwise) {
  return Add(kSelect, {condition, value, Broadcast(otherwise, value->type.dims())}, value->type);
}

Value* Emitter::Broadcast(Value* value, const Dims& dims, const Dims& mapping) {
  if (value->type.dims() == dims) return value;
  return Add(kBroadcastInDim, {value}, value->type.WithDims(dims), {{"broadcast_dimensions", mapping}});
}

Value* Emitter::Reshape(Value* value, const Dims& dims) { return Add(kReshape, {value}, value->type.WithDims(dims)); }

Value* Emitter::Slice(Value* value, int64_t dim, int64_t start, int64_t count) {
  const Dims& dims = value->type.dims();
  if (count == dims[dim]) return value;
  return Add(kSlice, {value}, value->type.WithDims(Resized(dims, dim, count)),
             {{"start_indices", Resized(Dims(dims.size(), 0), dim, start)},
              {"limit_indices", Resized(dims, dim, start + count)},
              {"strides", Dims(dims.size(), 1)}});
}

Value* Emitter::DynamicSlice(Value* value, int64_t dim, Value* start, int64_t count) {
  const Dims dims = Resized(value->type.dims(), dim, count);
  if (dims == value->type.dims()) return value;
  Values operands(1 + dims.size(), Index(0));
  operands[0] = value;
  operands[1 + dim] = start;
  return Add(kDynamicSlice, operands, value->type.WithDims(dims), {{"slice_sizes", dims}});
}

Value* Emitter::Concatenate(const Values& values, int64_t dim) {
  if (values.size() == 1) return values[0];
  int64_t size = 0;
  for (const Value* value : values) size += value->type.dim(dim);
  const Type& type = values[0]->type;
  return Add(kConcatenate, values, type.WithDims(Resized(type.dims(), dim, size)), {{"dimension", dim}});
}

Value* Emitter::PadWithZeros(Value* value, int64_t dim, int64_t low, int64_t high) {
  if (low == 0 && high == 0) return value;
  const Type& type = value->type;
  const Dims none(type.rank(), 0);
  return Add(kPad, {value, Zeros(type.WithDims({}))},
             type.WithDims(Resized(type.dims(), dim, low + type.dim(dim) + high)),
             {{"edge_padding_low", Resized(none, dim, low)},
              {"edge_padding_high", Resized(none, dim, high)},
              {"interior_padding", none}});
}

std::vector<Dims> Emitter::Groups(const Axes& along, const Axes& spread) const {
  return table_.Groups(along, Concatenated(manual, Without(spread, along)));
}

// For the ops that, among partitions, take only the ids of the whole grid.
Attributes Emitter::AmongAllReplicas(const Axes& along, const Axes& spread) const {
  std::vector<Dims> groups;
  for (const Dims& partitions : Groups(along, spread)) {
    for (int64_t replica = 0; replica < grid_.replicas; ++replica) {
      for (int64_t& id : groups.emplace_back(partitions)) id = grid_.Participant(replica, id);
    }
  }
  return {{"replica_groups", Matrix(groups, table_.Size(along))},
          {"channel_id", kAnyChannel},
          {"use_global_device_ids", true}};
}

Value* Emitter::AllGather(Value* value, int64_t dim, const Axes& along, const Axes& spread) {
  Attributes attributes = AmongAllReplicas(along, spread);
  attributes.Set("all_gather_dim", dim);
  const Type& type = value->type;
  const Dims dims = Resized(type.dims(), dim, type.dim(dim) * table_.Size(along));
  return Add(kAllGather, {value}, type.WithDims(dims), std::move(attributes));
}

Value* Emitter::AllToAll(Value* value, int64_t split_dim, int64_t joined_dim, const Axes& along, const Axes& spread) {
  const int64_t count = table_.Size(along);
  Dims dims = value->type.dims();
  dims[split_dim] /= count;
  dims[joined_dim] *= count;
  return Add(kAllToAll, {value}, value->type.WithDims(dims),
             {{"split_dimension", split_dim},
              {"concat_dimension", joined_dim},
              {"split_count", count},
              {"replica_groups", Matrix(Groups(along, spread), count)},
              {"channel_id", kAnyChannel}});
}

Value* Emitter::AddReduction(OpKind kind, Value* value, const Type& type, OpKind combiner, Attributes attributes) {
  const std::vector<Type> scalars(2, type.WithDims({}));
  Region body = BuildRegion(scalars, [&](const Values& pair) { return Values{Add(combiner, pair, scalars[0])}; });
  Op* op = AddOp(kind, {value}, {&type, 1}, std::move(attributes));
  op->regions.push_back(std::move(body));
  return op->result();
}

Value* Emitter::AllReduce(Value* value, OpKind combiner, const Axes& along, const Axes& spread) {
  return AddReduction(kAllReduce, value, value->type, combiner, AmongAllReplicas(along, spread));
}

Value* Emitter::ReduceScatter(Value* value, int64_t dim, const Axes& along, const Axes& spread) {
  Attributes attributes = AmongAllReplicas(along, spread);
  attributes.Set("scatter_dimension", dim);
  const Dims dims = Resized(value->type.dims(), dim, value->type.dim(dim) / table_.Size(along));
  return AddReduction(kReduceScatter, value, value->type.WithDims(dims), kAdd, std::move(attributes));
}

Value* Emitter::Fetch(Value* value, const Axes& along, const Axes& spread, absl::FunctionRef<int64_t(int64_t)> source) {
  std::vector<Dims> pairs;
  for (const Dims& group : Groups(along, spread)) {
    for (int64_t target = 0; target < std::ssize(group); ++target) {
      const int64_t from = source(target);
      if (from >= 0 && from < std::ssize(group)) pairs.push_back({group[from], group[target]});
    }
  }
  return Permute(value, pairs);
}

Value* Emitter::Permute(Value* value, const std::vector<Dims>& pairs) {
  return Add(kCollectivePermute, {value}, value->type,
             {{"source_target_pairs", Matrix(pairs, 2)}, {"channel_id", kAnyChannel}});
}

Value* Emitter::BroadcastFrom(Value* value, int64_t device) {
  const Dims group = Concatenated({device}, OtherDimensions(table_.device_count(), {device}));
  return Add(kCollectiveBroadcast, {value}, value->type,
             {{"replica_groups", Matrix({group}, std::ssize(group))}, {"channel_id", kAnyChannel}});
}

}  // namespace berth::shard

// Placing and sharing ops; constants; control flow.
#include "compile/core/builder.h"

#include <absl/hash/hash.h>

#include <algorithm>

#include "base/error.h"
#include "compile/core/core_ops.h"

namespace berth {
namespace {

size_t HashOf(const Attribute& attribute) {
  if (const auto* integer = attribute.As<int64_t>()) return absl::HashOf(*integer);
  if (const auto* integers = attribute.As<Dims>()) return absl::HashOf(*integers);
  if (const auto* text = attribute.As<std::string>()) return absl::HashOf(*text);
  if (const auto* literal = attribute.As<Literal>()) {
    // A prefix tells nearly all constants apart, and weights can be gigabytes.
    const std::string_view bytes(reinterpret_cast<const char*>(literal->bytes().data()), literal->bytes().size());
    return absl::HashOf(bytes.substr(0, 256));
  }
  return 0;
}

size_t HashOf(OpKind kind, const Values& operands, std::span<const Type> types, const Attributes& attributes) {
  size_t hash = absl::HashOf(kind, operands);
  for (const Type& type : types) hash = absl::HashOf(hash, type.element(), type.dims());
  for (const NamedAttribute& entry : attributes.entries()) hash = absl::HashOf(hash, HashOf(entry.value));
  return hash;
}

bool IsSameOp(const Op& op, OpKind kind, const Values& operands, std::span<const Type> types,
              const Attributes& attributes) {
  return op.kind == kind && op.operands == operands && std::ranges::equal(op.results, types, {}, &Value::type) &&
         op.attributes == attributes;
}

bool IsFlagSet(const Attributes& attributes, std::string_view name) {
  return attributes.Find(name) != nullptr && attributes.Bool(name);
}

bool HasEffect(OpKind kind, const Attributes& attributes) {
  return HasTrait(kind, kHasEffect) || IsFlagSet(attributes, "has_side_effect");
}

// Marks control flow that holds an op with an effect, so that nobody has to search its regions again.
Attributes EffectsOf(const std::vector<Region>& regions) {
  for (const Region& region : regions) {
    if (std::ranges::any_of(region.ops, [](const Op* op) { return HasEffect(*op); }))
      return {{"has_side_effect", true}};
  }
  return {};
}

}  // namespace

bool HasEffect(const Op& op) { return HasEffect(op.kind, op.attributes); }

Builder::Builder(Function& function, bool simplify) : function_(function), simplify_(simplify) {
  scopes_.push_back({&function.body, false});
}

Value* Builder::Parameter(Type type) { return AddArgument(function_.body, std::move(type)); }

Value* Builder::AddArgument(Region& region, Type type) {
  Value* argument = function_.AddArgument(region, std::move(type));
  depth_by_value_.push_back(scopes_.size() - 1);
  return argument;
}

// An op leaves the loops that it does not depend on, but never a branch, which might not have run it.
size_t Builder::DepthFor(OpKind kind, const Values& operands, const Attributes& attributes) const {
  if (kind == OpKind::kConstant || kind == OpKind::kIota) return 0;
  size_t depth = scopes_.size() - 1;
  // A host function may fail, so it must not run in front of a loop that might have no rounds.
  if (!simplify_ || HasEffect(kind, attributes) || kind == OpKind::kCustomCall) return depth;
  size_t operand_depth = 0;
  for (const Value* operand : operands) operand_depth = std::max(operand_depth, depth_by_value_[operand->id]);
  while (depth > operand_depth && scopes_[depth].is_loop) --depth;
  return depth;
}

void Builder::Append(Op* op, size_t depth) {
  scopes_[depth].region->ops.push_back(op);
  depth_by_value_.resize(function_.value_count(), depth);
}

Values Builder::Emit(OpKind kind, const Values& operands, std::span<const Type> types, Attributes attributes) {
  const size_t depth = DepthFor(kind, operands, attributes);
  Op*& earlier = scopes_[depth].ops_by_hash[HashOf(kind, operands, types, attributes)];
  if (earlier != nullptr && !HasEffect(*earlier) && IsSameOp(*earlier, kind, operands, types, attributes)) {
    return earlier->results;
  }
  Op* op = function_.NewOp(kind, operands, types, std::move(attributes), location_);
  earlier = op;
  Append(op, depth);
  return op->results;
}

// No op computes an empty tensor, so no later stage has to think about loops of length zero.
Value* Builder::EmitOne(OpKind kind, const Values& operands, const Type& type, Attributes attributes) {
  if (type.element_count() == 0) return Zeros(type);
  return Emit(kind, operands, {&type, 1}, std::move(attributes))[0];
}

Value* Builder::Constant(const Literal& literal) {
  return Emit(OpKind::kConstant, {}, {&literal.type(), 1}, {{"value", literal}})[0];
}

Value* Builder::Splat(Scalar value, Dims dims) { return Constant(Literal(std::move(dims), value)); }

Value* Builder::Number(ElementType type, double value) {
  const Scalar real = Scalar::FromDouble(PartType(type), value);
  std::vector<std::byte> bytes(ByteWidth(type));
  real.Store(bytes.data());
  return Constant(Literal(Type(type, {}), std::move(bytes)));
}

Value* Builder::Integer(ElementType type, int64_t value) { return Splat(Scalar::FromInt(type, value)); }

Value* Builder::Zeros(const Type& type) {
  return Constant(Literal(type, std::vector<std::byte>(ByteWidth(type.element()))));
}

// The core iota is one-dimensional, and of a wide integer type.
Value* Builder::Iota(ElementType type, const Dims& dims, int64_t axis) {
  const int64_t size = dims[axis];
  const ElementType counter =
      (BitWidth(type) == 64 && IsInteger(type)) || size > INT32_MAX ? ElementType::kI64 : ElementType::kI32;
  Value* line = size == 1 ? Zeros(Type(counter, {1})) : EmitOne(OpKind::kIota, {}, Type(counter, {size}));
  return Broadcast(Convert(line, type), dims, {axis});
}

Region Builder::BuildRegion(std::span<const Type> argument_types, bool is_loop, RegionBuilder build) {
  const Location outer_location = location_;
  Region region;
  scopes_.push_back({&region, is_loop});
  for (const Type& type : argument_types) AddArgument(region, type);
  region.results = build(region.arguments);
  scopes_.pop_back();
  location_ = outer_location;
  return region;
}

Values Builder::While(const Values& initial, RegionBuilder condition, RegionBuilder body) {
  const std::vector<Type> types = TypesOf(initial);
  std::vector<Region> regions;
  regions.push_back(BuildRegion(types, true, condition));
  regions.push_back(BuildRegion(types, true, body));
  if (TypesOf(regions[1].results) != types) {
    throw InvalidArgument("the loop's body changes the shape of what it carries")
        .WithAdvice("Give every carried value one shape for the whole loop.");
  }
  Op* op = function_.NewOp(OpKind::kWhile, initial, types, EffectsOf(regions), location_);
  op->regions = std::move(regions);
  Append(op, scopes_.size() - 1);
  return op->results;
}

Values Builder::Case(Value* index, int branch_count, absl::FunctionRef<Values(int)> branch) {
  if (const std::optional<Scalar> known = SplatOf(index)) {
    return branch(static_cast<int>(std::min<uint64_t>(known->AsInt(), branch_count - 1)));
  }
  std::vector<Region> regions;
  for (int i = 0; i < branch_count; ++i) {
    regions.push_back(BuildRegion({}, false, [&](const Values&) { return branch(i); }));
    if (TypesOf(regions[i].results) != TypesOf(regions[0].results)) {
      throw InvalidArgument("the branches give results of different shapes")
          .WithAdvice("Make every branch return the same shapes.");
    }
  }
  Op* op = function_.NewOp(OpKind::kCase, {index}, TypesOf(regions[0].results), EffectsOf(regions), location_);
  op->regions = std::move(regions);
  Append(op, scopes_.size() - 1);
  return op->results;
}

Values Builder::Rebuild(const Op& op, const Values& operands) {
  BERTH_CHECK(op.regions.empty());
  if (op.kind == OpKind::kView) return {View(operands[0], op.type().dims(), LayoutOf(op))};
  if (op.kind == OpKind::kTake) return {Take(operands[0], operands[1], LayoutOf(op))};
  if (HasTrait(op.kind, kElementwise)) return {EmitElementwise(op.kind, operands, op.type().element())};
  return Emit(op.kind, operands, TypesOf(op.results), op.attributes);
}

}  // namespace berth

#include "compile/lower/lower.h"

#include "base/error.h"
#include "compile/lower/lowering.h"
#include "ir/op_schema.h"
#include "ir/verifier.h"

namespace berth {
namespace {

using enum OpKind;

LowerFunction* FindLowering(OpKind kind) {
  // clang-format off
  switch (kind) {
    case kAfterAll:
    case kCreateToken:           return LowerToken;
    case kAllGather:
    case kAllReduce:
    case kAllToAll:
    case kCollectiveBroadcast:
    case kCollectivePermute:
    case kCollectiveReduce:
    case kReduceScatter:         return LowerCollective;
    case kBatchNormGrad:
    case kBatchNormInference:
    case kBatchNormTraining:     return LowerBatchNorm;
    case kBitcastConvert:        return LowerBitcast;
    case kBroadcast:             return LowerBroadcast;
    case kBroadcastInDim:
    case kDynamicBroadcastInDim: return LowerBroadcastInDim;
    case kCall:                  return LowerCall;
    case kCase:                  return LowerCase;
    case kCholesky:              return LowerCholesky;
    case kComposite:             return LowerComposite;
    case kConcatenate:           return LowerConcatenate;
    case kConstant:              return LowerConstant;
    case kConvolution:
    case kDynamicConv:           return LowerConvolution;
    case kCustomCall:            return LowerCustomCall;
    case kDot:                   return LowerDot;
    case kDotGeneral:            return LowerDotGeneral;
    case kDynamicSlice:          return LowerDynamicSlice;
    case kDynamicUpdateSlice:    return LowerDynamicUpdateSlice;
    case kEinsum:
    case kUnaryEinsum:           return LowerEinsum;
    case kFft:                   return LowerFft;
    case kForeign:               return LowerForeign;
    case kGather:
    case kDynamicGather:         return LowerGather;
    case kGetDimensionSize:      return LowerGetDimensionSize;
    case kGetTupleElement:       return LowerGetTupleElement;
    case kIf:                    return LowerIf;
    case kInfeed:
    case kOutfeed:
    case kRecv:
    case kSend:                  return LowerTransfer;
    case kIota:
    case kDynamicIota:           return LowerIota;
    case kManualComputation:     return LowerManualComputation;
    case kMap:                   return LowerMap;
    case kOptimizationBarrier:
    case kReshard:
    case kShardingConstraint:
    case kTuple:                 return Forward;
    case kPad:
    case kDynamicPad:            return LowerPad;
    case kPartitionId:
    case kReplicaId:             return LowerDeviceId;
    case kRealDynamicSlice:      return LowerRealDynamicSlice;
    case kReduce:                return LowerReduce;
    case kReduceWindow:          return LowerReduceWindow;
    case kReshape:
    case kDynamicReshape:        return LowerReshape;
    case kReverse:               return LowerReverse;
    case kRng:                   return LowerRng;
    case kRngBitGenerator:       return LowerRngBitGenerator;
    case kScatter:               return LowerScatter;
    case kSelectAndScatter:      return LowerSelectAndScatter;
    case kSetDimensionSize:      return LowerSetDimensionSize;
    case kSlice:                 return LowerSlice;
    case kSort:                  return LowerSort;
    case kTorchIndexSelect:      return LowerTorchIndexSelect;
    case kTranspose:             return LowerTranspose;
    case kTriangularSolve:       return LowerTriangularSolve;
    case kWhile:                 return LowerWhile;
    default:                     return HasTrait(kind, kElementwise) ? LowerElementwise : nullptr;
  }
  // clang-format on
}

// In a region that is applied to whole tensors, such an op must not turn them back into scalars.
bool KeepsScalar(const Op& op) { return (op.kind == kReshape || op.kind == kBroadcastInDim) && IsOnScalars(op); }

// The verifier lets an unknown size agree with any other, so an op that has some is verified again once they are known.
void VerifyWithSizes(const Op& op, const Values& operands) {
  const auto is_tensor = [](const Value* value) { return value->type.is_tensor(); };
  const auto is_static = [](const Value* value) { return value->type.is_static(); };
  if (std::ranges::all_of(op.operands, is_static) || !std::ranges::all_of(op.operands, is_tensor)) return;
  std::deque<Value> sized;
  Op specialised = op;
  for (size_t i = 0; i < operands.size(); ++i) {
    specialised.operands[i] = &sized.emplace_back(Value{op.operands[i]->type.WithDims(operands[i]->type.dims())});
  }
  VerifyOp(specialised);
}

void AddParameters(Builder& builder, const Type& type, Values& parameters) {
  for (const Type& member : type.members()) AddParameters(builder, member, parameters);
  if (type.kind() == Type::Kind::kToken) parameters.push_back(builder.Parameter(Type(ElementType::kBool, {0})));
  if (type.is_tensor()) parameters.push_back(builder.Parameter(Type(type.element(), type.dims())));
}

// Errors that already name their op pass through the ops around it unchanged.
struct LocatedError {
  Error error;
};

}  // namespace

Values Forward(Lowering& /*lowering*/, const Op& /*op*/, const Values& operands) { return operands; }

Lowering::Lowering(const Module& module, const Target& target, Builder& builder, const Function& function)
    : module_(module), target_(target), builder_(builder), lowered_(function.value_count()) {}

void Lowering::Bind(const Values& sources, const Values& leaves) {
  const auto* next = leaves.begin();
  for (const Value* source : sources) {
    const size_t count = LeafCount(source->type);
    BERTH_CHECK(count <= static_cast<size_t>(leaves.end() - next));
    lowered_[source->id].assign(next, next + count);
    next += count;
  }
}

Values Lowering::Gather(const Values& sources) const {
  Values leaves;
  for (const Value* source : sources) {
    leaves.insert(leaves.end(), lowered_[source->id].begin(), lowered_[source->id].end());
  }
  return leaves;
}

void Lowering::LowerOp(const Op& op) {
  try {
    LowerFunction* lower = KeepsScalar(op) ? Forward : FindLowering(op.kind);
    if (lower == nullptr) throw Unimplemented("this op is not supported");
    // Functions of the framework's own library have no line in the user's program, so they take their caller's.
    if (op.location && !op.location->file.empty()) builder_.set_location(op.location);
    const Values operands = Gather(op.operands);
    VerifyWithSizes(op, operands);
    Bind(op.results, HasQuantizedValues(op) ? LowerQuantized(*lower, *this, op, operands) : lower(*this, op, operands));
  } catch (const Error& error) {
    throw LocatedError{error.WithContext(op.name()).WithContext(ToString(builder_.location()))};
  }
}

Values Lowering::LowerRegion(const Region& region, const Values& arguments) {
  Bind(region.arguments, arguments);
  for (const Op* op : region.ops) LowerOp(*op);
  return Gather(region.results);
}

Values Lowering::Call(std::string_view function_name, const Values& arguments) const {
  const Function& function = module_.function(function_name);
  return Inside(function).LowerRegion(function.body, arguments);
}

Values Lowering::LowerStandIn(OpKind kind, const Values& operands, const std::vector<Type>& result_types,
                              Attributes attributes, std::vector<Region> regions) {
  for (const AttributeSpec& spec : AttributeSpecs(kind)) {
    if (spec.default_value && attributes.Find(spec.name) == nullptr) attributes.Set(spec.name, *spec.default_value);
  }
  Function owner;
  Op& op = *owner.NewOp(kind, operands, result_types, std::move(attributes));
  op.regions = std::move(regions);
  VerifyOp(op);
  return FindLowering(kind)(*this, op, operands);
}

Function Lower(const Module& module, const Target& target, const CompileOptions& options) {
  const Function& entry = module.entry();
  const std::vector<Type> declared = TypesOf(entry.body.arguments);
  const std::vector<Type>& given = options.argument_types.empty() ? declared : options.argument_types;
  if (given.size() != declared.size()) {
    throw InvalidArgument("@{} takes {} arguments, got {}", entry.name, declared.size(), given.size());
  }

  Function function;
  Builder builder(function, options.optimize);
  Values parameters;
  for (size_t i = 0; i < given.size(); ++i) {
    if (!given[i].is_static()) {
      throw InvalidArgument("argument {} of @{} has the unknown dimensions of {}", i, entry.name, given[i])
          .WithAdvice("Give the arguments, so that the program can be compiled for their shapes.");
    }
    if (!Accepts(declared[i], given[i])) {
      throw InvalidArgument("argument {} of @{} must be {}, got {}", i, entry.name, declared[i], given[i]);
    }
    AddParameters(builder, given[i], parameters);
    if (const auto known = options.argument_values.find(i); known != options.argument_values.end()) {
      BERTH_CHECK(known->second.type() == parameters.back()->type);
      parameters.back() = builder.Constant(known->second);
    }
  }
  try {
    function.body.results = Lowering(module, target, builder, entry).LowerRegion(entry.body, parameters);
  } catch (const LocatedError& located) {
    throw located.error;
  }
  return function;
}

}  // namespace berth

#include "compile/lower/lower.h"

#include <numeric>

#include "base/error.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;

Values Forward(Lowering& /*lowering*/, const Op& /*op*/, const Values& operands) { return operands; }

Values LowerDeviceId(Lowering& lowering, const Op& /*op*/, const Values& /*operands*/) {
  return {lowering.builder().Integer(ElementType::kU32, 0)};
}

LowerFunction* FindLowering(OpKind kind) {
  // clang-format off
  switch (kind) {
    case kAfterAll:
    case kCreateToken:           return LowerToken;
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
    case kFft:                   return LowerFft;
    case kForeign:               return LowerForeign;
    case kGather:
    case kDynamicGather:         return LowerGather;
    case kGetDimensionSize:      return LowerGetDimensionSize;
    case kGetTupleElement:       return LowerGetTupleElement;
    case kIf:                    return LowerIf;
    case kIota:
    case kDynamicIota:           return LowerIota;
    case kMap:                   return LowerMap;
    case kOptimizationBarrier:
    case kReshard:
    case kShardingConstraint:
    case kTuple:                 return Forward;
    case kPad:
    case kDynamicPad:            return LowerPad;
    case kPartitionId:
    case kReplicaId:             return LowerDeviceId;
    case kReduce:                return LowerReduce;
    case kReduceWindow:          return LowerReduceWindow;
    case kReshape:
    case kDynamicReshape:        return LowerReshape;
    case kReverse:               return LowerReverse;
    case kScatter:               return LowerScatter;
    case kSelectAndScatter:      return LowerSelectAndScatter;
    case kSlice:
    case kRealDynamicSlice:      return LowerSlice;
    case kSort:                  return LowerSort;
    case kTranspose:             return LowerTranspose;
    case kTriangularSolve:       return LowerTriangularSolve;
    case kWhile:                 return LowerWhile;
    default:                     return HasTrait(kind, kElementwise) ? LowerElementwise : nullptr;
  }
  // clang-format on
}

// Whether `op` does to whole tensors what it does to scalars.
bool IsMappable(const Op& op) {
  return HasTrait(op.kind, kElementwise) || op.kind == kConstant || op.kind == kCall || op.kind == kComposite ||
         op.kind == kTuple || op.kind == kGetTupleElement || op.kind == kForeign;
}

bool KeepsScalar(const Op& op) {
  return (op.kind == kReshape || op.kind == kBroadcastInDim) && op.type() == op.operands[0]->type;
}

bool Accepts(const Type& declared, const Type& given) {
  const auto fits = [](int64_t wanted, int64_t size) { return wanted == size || wanted == kUnknownDim; };
  return declared.element() == given.element() && std::ranges::equal(declared.dims(), given.dims(), fits);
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
    if (is_mapping_ && !IsMappable(op) && !KeepsScalar(op)) {
      throw Unimplemented("only elementwise ops are supported in the body of a reduction, a sort or a scatter");
    }
    // Functions of the framework's own library have no line in the user's program, so they take their caller's.
    if (op.location && !op.location->file.empty()) builder_.set_location(op.location);
    Bind(op.results, lower(*this, op, Gather(op.operands)));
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
  Lowering callee(module_, target_, builder_, function);
  callee.is_mapping_ = is_mapping_;
  return callee.LowerRegion(function.body, arguments);
}

Values Lowering::MapRegion(const Region& region, const Values& arguments) {
  const Dims& dims = arguments[0]->type.dims();
  const bool was_mapping = std::exchange(is_mapping_, !dims.empty());
  Values results = LowerRegion(region, arguments);
  is_mapping_ = was_mapping;
  for (Value*& result : results) {
    if (result->type.rank() == 0) result = builder_.Broadcast(result, dims);
  }
  return results;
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
  }
  try {
    function.body.results = Lowering(module, target, builder, entry).LowerRegion(entry.body, parameters);
  } catch (const LocatedError& located) {
    throw located.error;
  }
  return function;
}

Dims Sequence(int64_t count, int64_t first) {
  Dims sequence(count);
  std::iota(sequence.begin(), sequence.end(), first);
  return sequence;
}

Dims OtherDimensions(int64_t rank, const Dims& excluded) {
  Dims others;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (!Contains(excluded, dim)) others.push_back(dim);
  }
  return others;
}

Dims Concatenated(Dims front, const Dims& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dims Picked(const Dims& values, const Dims& indices) {
  Dims picked;
  for (const int64_t index : indices) picked.push_back(values[index]);
  return picked;
}

}  // namespace berth

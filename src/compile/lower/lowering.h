// What the files of this folder share: the state of lowering, and one function for each kind of StableHLO op.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "compile/core/builder.h"
#include "compile/core/expr.h"
#include "compile/target.h"
#include "ir/dims.h"
#include "ir/ir.h"

namespace berth {

// The lowering of one call of a function.
class Lowering {
 public:
  Lowering(const Module& module, const Target& target, Builder& builder, const Function& function);

  Builder& builder() const { return builder_; }
  const Module& module() const { return module_; }
  const Target& target() const { return target_; }
  Expr Wrap(Value* value) const { return {builder_, value}; }

  // Arguments and results are flat here and below: a tuple is its leaves.
  Values LowerRegion(const Region& region, const Values& arguments);
  Values Call(std::string_view function_name, const Values& arguments) const;
  // For lowering the regions of another function.
  Lowering Inside(const Function& function) const { return {module_, target_, builder_, function}; }
  // Lowers a StableHLO op that the source does not hold, but that one of its ops stands for. It is verified first.
  // Attributes that have a default may be left out, and so may the sizes of the results.
  Values LowerStandIn(OpKind kind, const Values& operands, const std::vector<Type>& result_types,
                      Attributes attributes = {}, std::vector<Region> regions = {});
  // Applies a region that is written for scalars to each element of `arguments`, which are of one shape.
  Values MapRegion(const Region& region, const Values& arguments);
  // What a value of the source became, the last time that its region was lowered.
  Value* Lowered(const Value* source) const { return lowered_[source->id][0]; }

 private:
  void Bind(const Values& sources, const Values& leaves);
  Values Gather(const Values& sources) const;
  void LowerOp(const Op& op);

  const Module& module_;
  const Target& target_;
  Builder& builder_;
  std::vector<Values> lowered_;
};

// The result types that `op` declares may have unknown dimensions, so these take shapes from the operands.
using LowerFunction = Values(Lowering& lowering, const Op& op, const Values& operands);

// lower.cc
LowerFunction Forward;

// mapping.cc
bool IsOnScalars(const Op& op);
// Whether the region does to whole tensors what it does to scalars.
bool IsElementwise(const Module& module, const Region& region);

// elementwise.cc
LowerFunction LowerElementwise, LowerBitcast;
// Unsigned integers of the same width that sort as `value` does, with floats in IEEE 754's total order.
Expr TotalOrderKey(Expr value);

// movement.cc
LowerFunction LowerBroadcast, LowerBroadcastInDim, LowerConcatenate, LowerConstant, LowerGetDimensionSize, LowerIota,
    LowerPad, LowerReshape, LowerReverse, LowerSlice, LowerTranspose;
struct Padding {
  Dims low;
  Dims high;
  Dims interior;
};
// From a window's flat list of edges, and the dilation of its operand.
Padding WindowPadding(const Dims& edges, const Dims& dilation);
Value* Pad(Builder& builder, Value* value, Value* fill, const Padding& padding);
// The integers in a tensor that must be known while compiling, such as the shape that a dynamic op is given.
Dims KnownInts(const Value* value);

// indexing.cc
LowerFunction LowerDynamicSlice, LowerDynamicUpdateSlice, LowerGather, LowerScatter;
// result[..., i] = value[..., indices[..., i]], for i32 indices that are in range.
Value* TakeAlongLast(Builder& builder, Value* value, Value* indices);
// The integer type that can hold any position in `value`.
ElementType OffsetType(const Value* value);

// reductions.cc
LowerFunction LowerReduce;
// The op that a region of two arguments applies to them, if that is all it does and a fold can do it.
std::optional<OpKind> SimpleCombiner(const Region& region);
Values Reduce(Lowering& lowering, const Region& body, const Values& inputs, const Values& inits,
              const Dims& dimensions);
// `value` combined with the scalar `init`, which usually is the identity and then costs nothing.
Value* CombineWithInit(Builder& builder, OpKind combiner, Value* value, Value* init);

// windows.cc
LowerFunction LowerReduceWindow, LowerSelectAndScatter;
int64_t WindowCount(int64_t size, int64_t window, int64_t stride, int64_t dilation);

// products.cc
LowerFunction LowerConvolution, LowerDot, LowerDotGeneral;

// sorting.cc
LowerFunction LowerSort;
Values TopK(Builder& builder, Value* value, int64_t count, bool takes_largest = true);

// linear_algebra.cc
LowerFunction LowerCholesky, LowerTriangularSolve;
Value* Cholesky(Builder& builder, Value* matrices, bool lower);
// `options` are the attributes of stablehlo.triangular_solve.
Value* TriangularSolve(Builder& builder, Value* triangles, Value* sides, const Attributes& options);

// fft.cc
LowerFunction LowerFft;

// shorthands.cc
LowerFunction LowerBatchNorm, LowerEinsum, LowerRealDynamicSlice, LowerSetDimensionSize, LowerTorchIndexSelect;

// random.cc
LowerFunction LowerRng, LowerRngBitGenerator;

// collectives.cc
LowerFunction LowerCollective, LowerDeviceId, LowerManualComputation, LowerTransfer;

// quantized.cc
bool HasQuantizedValues(const Op& op);
// `lower` is what lowers such an op on plain tensors.
Values LowerQuantized(LowerFunction& lower, Lowering& lowering, const Op& op, const Values& operands);

// composites.cc
LowerFunction LowerComposite;

// calls.cc
LowerFunction LowerCall, LowerCase, LowerCustomCall, LowerForeign, LowerGetTupleElement, LowerIf, LowerMap, LowerToken,
    LowerWhile;
// How many tensors and tokens a type is made of.
size_t LeafCount(const Type& type);

}  // namespace berth

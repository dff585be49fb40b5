// StableHLO's ops as functions that work out their own result types. Elementwise ones broadcast as NumPy does.
//
// An axis that a function takes must be in range; Axis brings one of TensorFlow's to that form.
#pragma once

#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/dims.h"
#include "ir/ir.h"

namespace berth::tensorflow {

class Emitter;

// A value of the function that an emitter builds.
class Tensor {
 public:
  Tensor(Emitter& emitter, Value* value) : emitter_(&emitter), value_(value) {}

  Emitter& emitter() const { return *emitter_; }
  Value* value() const { return value_; }
  const Type& type() const { return value_->type; }
  ElementType element() const { return type().element(); }
  const Dims& dims() const { return type().dims(); }
  int64_t rank() const { return type().rank(); }
  int64_t count() const { return type().element_count(); }
  // A negative axis counts from the end. Throws if there is no such axis.
  int64_t dim(int64_t axis) const;

 private:
  Emitter* emitter_;
  Value* value_;
};
using Tensors = std::vector<Tensor>;

Values ValuesOf(const Tensors& tensors);
bool IsMadeBy(Tensor x, OpKind kind);
// Counts a negative axis from the end, and throws if it is out of range.
int64_t Axis(int64_t axis, int64_t rank);
// Each returns `x`, or throws.
Tensor RequireRank(Tensor x, int64_t rank);
Tensor RequireDims(Tensor x, const Dims& dims);

// Constants.
Tensor Full(Emitter& emitter, const Type& type, double value);
Tensor FullLike(Tensor x, double value);
Tensor Integer(Emitter& emitter, ElementType element, int64_t value);
Tensor Integers(Emitter& emitter, ElementType element, const Dims& values);
Tensor Floats(Emitter& emitter, const Type& type, const std::vector<double>& values);
Tensor Iota(Emitter& emitter, const Type& type, int64_t axis);

// Each throws NotStatic if the tensor changes within a call.
bool IsConstant(Tensor x);
Dims KnownInts(Tensor x);
int64_t KnownInt(Tensor x);
double KnownNumber(Tensor x);
// Throws if a size is negative.
Dims KnownShape(Tensor x);

// A tensor, or a number that takes the type of the tensor beside it.
class Operand {
 public:
  // NOLINTBEGIN(*-explicit-*): formulas read as formulas.
  Operand(Tensor tensor) : value_(tensor) {}
  Operand(int number) : value_(int64_t{number}) {}
  Operand(int64_t number) : value_(number) {}
  Operand(double number) : value_(number) {}
  // NOLINTEND(*-explicit-*)

  // Both as tensors of one shape, which `dims` also broadcasts to.
  static Tensors Pair(const Operand& a, const Operand& b, const Dims& dims = {});

 private:
  Tensor Like(const Type& type, Emitter& emitter) const;

  std::variant<Tensor, int64_t, double> value_;
};

// Elementwise ops.
Tensor Apply(OpKind kind, Tensor x);
Tensor Apply(OpKind kind, Operand a, Operand b);
// An op of CHLO, such as "erf".
Tensor ApplyChlo(std::string_view name, const Tensors& operands);
Tensor Select(Tensor condition, Operand if_true, Operand if_false);
Tensor Convert(Tensor x, ElementType element);
// Between widths, the last dimension appears or disappears.
Tensor Bitcast(Tensor x, ElementType element);
// A float of 16 bits as f32; any other tensor as it is.
Tensor Widen(Tensor x);

Tensor operator+(Operand a, Operand b);
Tensor operator-(Operand a, Operand b);
Tensor operator*(Operand a, Operand b);
Tensor operator/(Operand a, Operand b);
Tensor operator%(Operand a, Operand b);
Tensor operator&(Operand a, Operand b);
Tensor operator|(Operand a, Operand b);
Tensor operator<(Operand a, Operand b);
Tensor operator<=(Operand a, Operand b);
Tensor operator>(Operand a, Operand b);
Tensor operator>=(Operand a, Operand b);
Tensor Equal(Operand a, Operand b);
Tensor NotEqual(Operand a, Operand b);
Tensor Min(Operand a, Operand b);
Tensor Max(Operand a, Operand b);
Tensor operator-(Tensor x);
Tensor operator~(Tensor x);
Tensor Abs(Tensor x);
Tensor Exp(Tensor x);
Tensor Log(Tensor x);
Tensor Sqrt(Tensor x);
Tensor Conjugate(Tensor x);

// Moving elements.
Tensor Reshape(Tensor x, const Dims& dims);
Tensor Flatten(Tensor x);
Tensor ExpandDims(Tensor x, int64_t axis);
Tensor DropDim(Tensor x, int64_t axis);
Tensor BroadcastTo(Tensor x, const Dims& dims);
// Dimension i of `x` becomes dimension mapping[i].
Tensor BroadcastInDim(Tensor x, const Dims& dims, const Dims& mapping);
Tensor Transpose(Tensor x, const Dims& permutation);
// Exchanges the last two dimensions.
Tensor TransposeMatrices(Tensor x);
Tensor Reverse(Tensor x, const Dims& axes);
Tensor Slice(Tensor x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);
// The slice at `index`, without that axis.
Tensor At(Tensor x, int64_t axis, int64_t index);
Tensor Concatenate(const Tensors& parts, int64_t axis);
Tensor Stack(const Tensors& parts, int64_t axis);
// A negative edge cuts elements off. `interior` may be empty.
Tensor Pad(Tensor x, Operand fill, const Dims& low, const Dims& high, const Dims& interior = {});
Tensor PadAxis(Tensor x, Operand fill, int64_t axis, int64_t low, int64_t high, int64_t interior = 0);

// Positions that the program computes. Reads outside are moved inside; scattered updates outside are dropped.
Tensor DynamicSlice(Tensor x, int64_t axis, Tensor start, int64_t count);
Tensor DynamicUpdate(Tensor x, Tensor update, const Tensors& starts);
// Like tf.gather, tf.gather_nd and tf.tensor_scatter_nd_*. Without a combiner, updates replace.
Tensor Gather(Tensor x, Tensor indices, int64_t axis, int64_t batch_rank = 0);
Tensor GatherNd(Tensor x, Tensor indices);
Tensor ScatterNd(Tensor x, Tensor indices, Tensor updates, std::optional<OpKind> combiner);
// Likewise with indices into the first dimension.
Tensor ScatterRows(Tensor x, Tensor indices, Tensor updates, std::optional<OpKind> combiner);

// Combining elements.
Tensor IdentityOf(OpKind combiner, Tensor like);
Region ScalarRegion(Tensor like, OpKind combiner);
Tensor Reduce(OpKind combiner, Tensor x, const Dims& axes, bool keeps_dims = false);
Tensor ReduceAll(OpKind combiner, Tensor x);
Tensor Sum(Tensor x, const Dims& axes, bool keeps_dims = false);
Tensor Mean(Tensor x, const Dims& axes, bool keeps_dims = false);
// The first position of the greatest (kMaximum) or least element.
Tensor ArgExtreme(OpKind combiner, Tensor x, int64_t axis, ElementType index_type);
Tensor RunningTotal(OpKind combiner, Tensor x, int64_t axis, bool is_reverse = false);
// The sorted keys and where each came from, as i32. Along the last axis, and stable.
Tensors SortWithPositions(Tensor keys, bool is_descending = false);
// The i32 positions of the true elements of a vector. Their number must not change within a call.
Tensor TruePositions(Tensor mask);

// A sliding window, with an entry for every dimension that it slides along.
struct Window {
  Dims sizes;
  Dims strides;
  Dims dilations;
  Dims low;
  Dims high;

  Dims Edges() const;
  // How many positions it takes over `dims`.
  Dims Counts(const Dims& dims) const;
};
Tensor ReduceWindow(OpKind combiner, Tensor x, const Window& window);

struct DotAxes {
  Dims lhs_batch;
  Dims rhs_batch;
  Dims lhs_summed;
  Dims rhs_summed;
};
// The result has the batch's dimensions, then those left of `lhs`, then those left of `rhs`.
Tensor Dot(Tensor lhs, Tensor rhs, const DotAxes& axes, std::optional<ElementType> element = {});
// Of the last two dimensions; the others broadcast.
Tensor MatrixProduct(Tensor lhs, Tensor rhs, std::optional<ElementType> element = {});

}  // namespace berth::tensorflow

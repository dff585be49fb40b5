// Builds functions of core ops: the few ops that all of StableHLO is lowered to, and that back ends implement.
//
// The builder simplifies as it goes. It folds small constants, composes views, shares equal ops, and puts an op that
// does not depend on a loop in front of that loop. So a method may return a value that exists already.
//
// Every shape is static. Positions count elements in row-major order.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <optional>
#include <span>
#include <vector>

#include "compile/core/affine_index.h"
#include "ir/ir.h"

namespace berth {

class Builder {
 public:
  // Adds to the body of `function`. Without `simplify`, identities such as x * 1 are kept.
  Builder(Function& function, bool simplify);

  // The source line of the ops that are made from now on.
  void set_location(Location location) { location_ = std::move(location); }
  const Location& location() const { return location_; }

  // About the innermost region being built.
  bool is_in_loop() const { return scopes_.back().is_loop; }
  bool IsFromOutsideLoop(const Value* value) const {
    return is_in_loop() && depth_by_value_[value->id] + 1 < scopes_.size();
  }

  Value* Parameter(Type type);

  // Constants.
  Value* Constant(const Literal& literal);
  Value* Splat(Scalar value, Dims dims = {});
  Value* Number(ElementType type, double value);
  Value* Integer(ElementType type, int64_t value);
  Value* Zeros(const Type& type);
  // Each element is its own coordinate along `axis`.
  Value* Iota(ElementType type, const Dims& dims, int64_t axis);

  // Elementwise ops. A scalar operand is broadcast. Arithmetic on narrow types is done in the wide type and rounded
  // back, so that the function holds narrow values only to convert, select and move them.
  Value* Apply(OpKind op, Values operands);
  Value* Convert(Value* value, ElementType type);
  // Between types of one width.
  Value* Bitcast(Value* value, ElementType type);

  // view: result[x] = source at position layout(x).
  Value* View(Value* source, const Dims& dims, const AffineIndex& layout);
  Value* Reshape(Value* source, const Dims& dims);
  // Dimension i of the source becomes dimension mapping[i] of the result, and may grow from size 1.
  Value* Broadcast(Value* source, const Dims& dims, const Dims& mapping = {});
  Value* Transpose(Value* source, const Dims& permutation);
  // `count` indices along `axis`, from `start` and `step` apart.
  Value* Slice(Value* source, int64_t axis, int64_t start, int64_t count, int64_t step = 1);

  // The same value, held in memory as it is: no view or kernel looks through it.
  Value* Materialize(Value* value);

  // take: result[x] = source at position offsets[x] + layout(x), which must exist.
  Value* Take(Value* source, Value* offsets, AffineIndex layout);

  // put: `target`, but with updates[x] combined into (or written over) position offsets[x] + layout(x). An update with
  // a negative offset is dropped. Two updates may go to one position only if they differ in none but the
  // dimensions `colliding`.
  Value* Put(Value* target, Value* offsets, Value* updates, AffineIndex layout, std::optional<OpKind> combiner,
             const Dims& colliding);

  // assemble: boxes that cover the result without overlapping.
  struct Piece {
    Value* value;
    Dims start;
  };
  Value* Assemble(const Type& type, std::vector<Piece> pieces);
  Value* Concatenate(const Values& values, int64_t axis);
  // `target` with `piece` in place of what was there.
  Value* Overwrite(Value* target, const Piece& piece);

  // fold: combines all the elements along `dimensions` (sorted), in any order.
  Value* Fold(OpKind combiner, Value* value, const Dims& dimensions);
  // The same, spelled out as one elementwise op for each element, which fuses with anything.
  Value* UnrolledFold(OpKind combiner, Value* value, const Dims& dimensions);
  // scan: each element combined with all those before it (or after it) along `dimension`.
  Value* Scan(OpKind combiner, Value* value, int64_t dimension, bool reverse);
  // contract: lhs * rhs, summed over all but the first `result_rank` dimensions. The operands are of one shape, and are
  // usually views that broadcast; that is how it stands for every matrix product and convolution. A third
  // operand, if there is one, is added to the result.
  Value* Contract(Value* lhs, Value* rhs, int result_rank);
  // argsort: along the last dimension, the i32 indices of the `count` least keys, least first and ties in order.
  // The keys are ui32 or ui64.
  Value* Argsort(Value* keys, int64_t count);

  // Control flow. The callbacks build a region from its arguments and return its results.
  using RegionBuilder = absl::FunctionRef<Values(const Values&)>;
  Values While(const Values& initial, RegionBuilder condition, RegionBuilder body);
  // Runs the branch at the i32 `index`, or the last one if there is no such branch.
  Values Case(Value* index, int branch_count, absl::FunctionRef<Values(int)> branch);

  // Tells the builder that every element of a signed integer lies within these bounds, which it may then rely on.
  struct Range {
    int64_t lowest;
    int64_t highest;
  };
  void AssumeRange(const Value* value, Range range);

  // Any other op, as it is.
  Values Emit(OpKind kind, const Values& operands, std::span<const Type> types, Attributes attributes = {});
  // `op`, which has no regions, on other operands of the same types.
  Values Rebuild(const Op& op, const Values& operands);

 private:
  struct Scope {
    Region* region;
    bool is_loop;
    absl::flat_hash_map<size_t, Op*> ops_by_hash;
  };

  Value* EmitOne(OpKind kind, const Values& operands, const Type& type, Attributes attributes = {});
  size_t DepthFor(OpKind kind, const Values& operands, const Attributes& attributes) const;
  void Append(Op* op, size_t depth);
  Region BuildRegion(std::span<const Type> argument_types, bool is_loop, RegionBuilder build);
  Value* AddArgument(Region& region, Type type);

  Value* EmitElementwise(OpKind op, const Values& operands, ElementType result);
  Value* ApplyBeforeBroadcast(OpKind op, const Values& operands, ElementType result);
  Value* ApplyToBools(OpKind op, const Values& operands);
  Value* SimplifyArithmetic(OpKind op, const Values& operands);
  Value* SimplifyCounting(OpKind op, const Values& operands, ElementType result);
  Value* SimplifyPower(Value* base, double exponent);
  Value* SimplifyByRanges(OpKind op, const Values& operands, const Type& type);
  std::optional<Range> RangeOf(const Value* value) const;
  Value* ViewOfPiece(const Op& assemble, const Dims& dims, const AffineIndex& layout);

  Function& function_;
  bool simplify_;
  Location location_;
  std::vector<Scope> scopes_;           // The regions being built, outermost first.
  std::vector<size_t> depth_by_value_;  // The scope that defines each value.
  absl::flat_hash_map<const Value*, Range> ranges_;
};

// Constants with more elements than this are not computed while compiling, unless they are splats.
inline constexpr int64_t kMaxFoldedElements = 64;

// Whether running `op` does more than compute its results.
bool HasEffect(const Op& op);

}  // namespace berth

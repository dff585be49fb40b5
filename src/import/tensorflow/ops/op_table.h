// The TensorFlow ops that Berth has. Each file of this folder translates one family, and ends with its rows.
#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "import/tensorflow/ops/call.h"

namespace berth::tensorflow {

// An attribute says how many results some ops have, and each costs memory.
inline constexpr int64_t kMaxResults = 1 << 16;

struct OpRow {
  // Formulas are elementwise. They see 16-bit floats as f32, and their result is rounded back.
  using UnaryFormula = Tensor (*)(Tensor);
  using BinaryFormula = Tensor (*)(Tensor, Tensor);

  Items Translate(const Call& call) const;

  std::string_view names;  // With spaces between the ops that are translated alike.
  std::variant<UnaryFormula, BinaryFormula, Tensor (*)(const Call&), Items (*)(const Call&), void (*)(const Call&)> how;
  // The names of the results, if there are several groups of them. All but the last group hold one result.
  std::string_view results;
  bool calls_functions = false;
};
using OpRows = std::span<const OpRow>;

OpRows ArrayOps();
OpRows ControlOps();
OpRows ConvolutionOps();
OpRows HashingOps();
OpRows ImageOps();
OpRows IndexingOps();
OpRows LinearAlgebraOps();
OpRows ListOps();
OpRows MathOps();
OpRows NeuralOps();
OpRows RandomOps();
OpRows ReductionOps();
OpRows SlicingOps();
OpRows SparseOps();
OpRows StateOps();
OpRows SummaryOps();
OpRows TrainingOps();
OpRows XlaOps();

// Null if Berth lacks the op.
const OpRow* FindOp(std::string_view name);
// Which of the results of such an op an endpoint is.
size_t ResultPosition(std::string_view op, const Endpoint& endpoint);

// What one family uses of another.
Item AddItems(const Item& a, const Item& b);
Item ZerosLike(const Item& item);
// The slice is described by the three inputs from `first` on, and by the node's masks.
Tensor UpdateStridedSlice(const Call& call, size_t first, Tensor x, Tensor update);
// For each value, how many elements along the last axis of `sorted` come before it, as i32.
Tensor SearchSorted(Tensor sorted, Tensor values, bool is_after_equals);
Items SplitInto(Tensor x, int64_t axis, const Dims& sizes);
// `wanted`, with a -1 in it replaced by the size that makes room for all of `dims`.
Dims ResolveShape(Dims wanted, const Dims& dims);
// A row of i64 coordinates for each row-major position.
Tensor IndexVectors(Tensor positions, const Dims& dims);
// The diagonal `offset` places to the right of the main one.
Tensor GetDiagonal(Tensor matrices, int64_t offset);

}  // namespace berth::tensorflow

// What the counters of a loop say about it. TensorFlow's loops test two of them at once, and check each list index.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "import/tensorflow/translate/tensor.h"

namespace berth::tensorflow {

class Counters {
 public:
  // A counter is an integer that starts as a constant, and to which `body` adds a constant.
  Counters(const Tensors& initial, const Region& body);

  // For a condition in the body: the first round, counting from zero, in which it is false. None if that is unknown,
  // and kNever if it is past any that Berth counts to.
  std::optional<int64_t> FirstFalse(Tensor condition) const { return FirstFalse(condition, kMaxDepth); }
  static constexpr int64_t kNever = INT32_MAX / 2;

 private:
  static constexpr int kMaxDepth = 6;

  // In round r, it is first + r * step.
  struct Line {
    int64_t first;
    int64_t step;
  };
  std::optional<Line> LineOf(Tensor x, int depth) const;
  std::optional<int64_t> FirstFalse(Tensor condition, int depth) const;

  absl::flat_hash_map<const Value*, Line> counters_;
};

}  // namespace berth::tensorflow

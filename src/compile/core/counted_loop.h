// What can be known about a loop that counts to a constant, as every scan and most fori_loops do.
#pragma once

#include <cstdint>
#include <optional>

#include "ir/ir.h"

namespace berth {

// An integer that is `first` in the first round and grows by `step` in each.
struct Counter {
  int64_t first = 0;
  int64_t step = 0;

  int64_t At(int64_t round) const { return first + step * round; }
};

class CountedLoop {
 public:
  // Absent unless the loop is sure to run a known number of rounds, and at least one.
  static std::optional<CountedLoop> Of(const Op& loop);

  int64_t rounds() const { return rounds_; }
  // For a value of the body whose elements are all one signed integer that counts without overflowing.
  std::optional<Counter> CounterOf(const Value* value) const { return CounterOf(value, kMaxSearchDepth); }
  // Whether the rounds write every element of the carry, each into a slice of its own.
  bool Fills(size_t carry) const;

 private:
  static constexpr int kMaxSearchDepth = 6;

  CountedLoop(const Op& loop, int64_t rounds) : loop_(&loop), rounds_(rounds) {}
  std::optional<Counter> CounterOf(const Value* value, int depth) const;

  const Op* loop_;
  int64_t rounds_;
};

}  // namespace berth

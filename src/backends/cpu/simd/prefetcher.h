#pragma once

#include <cstddef>
#include <cstdint>

#include "base/math.h"

namespace berth::cpu {

// Asks for strips of memory a few cache lines at a time. Asking for many at once would fill the core's queue of misses
// and stall the work in between.
class Prefetcher {
 public:
  Prefetcher() = default;
  // The length of a strip and the distance between two are in bytes.
  Prefetcher(const void* start, int64_t strips, int64_t length, int64_t stride)
      : strip_(static_cast<const std::byte*>(start)), strips_(strips), length_(length), stride_(stride) {}

  // Sets the pace so that this many calls of Step ask for everything.
  void SpreadOver(int64_t steps) { lines_per_step_ = CeilDiv(strips_ * CeilDiv(length_, kLine), steps); }

  void Step() {
    for (int64_t lines = lines_per_step_; lines > 0 && strips_ > 0; --lines) {
      __builtin_prefetch(strip_ + position_, 0, 2);
      position_ += kLine;
      if (position_ < length_) continue;
      position_ = 0;
      strip_ += stride_;
      --strips_;
    }
  }

 private:
  static constexpr int64_t kLine = 64;

  const std::byte* strip_ = nullptr;
  int64_t strips_ = 0;
  int64_t length_ = 0;
  int64_t stride_ = 0;
  int64_t position_ = 0;
  int64_t lines_per_step_ = 0;
};

}  // namespace berth::cpu

#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace berth {

// Memory that is needed from the start of one step to the end of another.
struct Lifetime {
  int64_t size = 0;
  int first_step = 0;
  int last_step = 0;
};

struct ArenaPlan {
  std::vector<int64_t> offsets;  // One for each lifetime.
  int64_t size = 0;
};

// Lays the lifetimes out in one block, sharing bytes between those that do not overlap in time.
ArenaPlan PlanArena(std::span<const Lifetime> lifetimes, int64_t alignment);

}  // namespace berth

#include "compile/memory/arena.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/math.h"

namespace berth {
namespace {

// Best fit, joining holes that touch.
class Heap {
 public:
  int64_t Allocate(int64_t size) {
    const auto best = holes_by_size_.lower_bound({size, 0});
    if (best != holes_by_size_.end()) {
      const auto [hole_size, offset] = *best;
      RemoveHole(offset);
      if (hole_size > size) AddHole(offset + size, hole_size - size);
      return offset;
    }
    const int64_t offset = TakeHoleEndingAt(size_);
    if (__builtin_add_overflow(offset, size, &size_)) throw ResourceExhausted("the program needs over 2^63 bytes");
    return offset;
  }

  void Free(int64_t offset, int64_t size) {
    int64_t end = offset + size;
    if (hole_sizes_.contains(end)) end += RemoveHole(end);
    offset = TakeHoleEndingAt(offset);
    AddHole(offset, end - offset);
  }

  int64_t size() const { return size_; }

 private:
  void AddHole(int64_t offset, int64_t size) {
    hole_sizes_[offset] = size;
    holes_by_size_.emplace(size, offset);
  }

  int64_t RemoveHole(int64_t offset) {
    const int64_t size = hole_sizes_.extract(offset).mapped();
    holes_by_size_.erase({size, offset});
    return size;
  }

  // Returns where that hole began, or `end` if there is none.
  int64_t TakeHoleEndingAt(int64_t end) {
    auto hole = hole_sizes_.lower_bound(end);
    if (hole == hole_sizes_.begin()) return end;
    --hole;
    return hole->first + hole->second == end ? end - RemoveHole(hole->first) : end;
  }

  std::map<int64_t, int64_t> hole_sizes_;  // By offset.
  std::set<std::pair<int64_t, int64_t>> holes_by_size_;
  int64_t size_ = 0;
};

}  // namespace

ArenaPlan PlanArena(std::span<const Lifetime> lifetimes, int64_t alignment) {
  // A step's new memory is allocated, the largest first, before what it was the last to use is freed.
  struct Event {
    int step;
    bool is_end;
    int64_t size;
    size_t lifetime;
  };
  std::vector<Event> events;
  for (size_t i = 0; i < lifetimes.size(); ++i) {
    const int64_t size = RoundUp(lifetimes[i].size, alignment);
    if (size == 0) continue;
    events.push_back({lifetimes[i].first_step, false, size, i});
    events.push_back({lifetimes[i].last_step, true, size, i});
  }
  std::ranges::sort(events, {}, [](const Event& e) { return std::tuple(e.step, e.is_end, -e.size, e.lifetime); });

  Heap heap;
  ArenaPlan plan{std::vector<int64_t>(lifetimes.size())};
  for (const Event& event : events) {
    if (event.is_end) {
      heap.Free(plan.offsets[event.lifetime], event.size);
    } else {
      plan.offsets[event.lifetime] = heap.Allocate(event.size);
    }
  }
  plan.size = heap.size();
  return plan;
}

}  // namespace berth

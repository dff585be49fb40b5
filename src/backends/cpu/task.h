#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/cancellation.h"
#include "base/thread_pool.h"
#include "compile/program.h"

namespace berth {
struct Participant;
class Trace;
}  // namespace berth

namespace berth::cpu {

// The state of one run of a program.
struct RunContext {
  std::byte** bases;
  ThreadPool& pool;
  Trace* trace;
  // Looked at between steps, between the pieces of a long step, and in each round of a loop.
  const Cancellation& cancellation;
  const Participant* participant = nullptr;

  template <typename T = std::byte>
  T* At(const Place& place) const {
    return reinterpret_cast<T*>(bases[place.base] + place.offset);
  }
};

// A step, ready to run. Holds no state of a run, so that many threads can run it at once.
class Task {
 public:
  virtual ~Task() = default;
  virtual void Run(const RunContext& context) const = 0;
};

inline std::vector<Place> PlacesOf(const std::vector<BufferId>& buffers, const Program& program) {
  std::vector<Place> places;
  places.reserve(buffers.size());
  for (const BufferId buffer : buffers) places.push_back(program.buffers[buffer].place);
  return places;
}

// Handing work to another core costs some thousand cycles, with the data that has to follow it, so no piece of work is
// made much smaller than this.
inline constexpr int64_t kCyclesPerPiece = 9000;
// Longer work is cut up even for one thread, since a call can be cancelled only between pieces.
inline constexpr int64_t kMaxCyclesPerPiece = 50'000'000;

// Calls `body(begin, end)` on ranges that cover [0, count), on as many threads as the work pays for.
template <typename Body>
void ParallelRanges(ThreadPool& pool, int64_t count, int64_t total_cycles, Body body) {
  // A few pieces for each thread let one that is delayed be helped out.
  const int64_t for_balance = pool.thread_count() == 1 ? 1 : pool.thread_count() * 8;
  const int64_t most = std::max(for_balance, total_cycles / kMaxCyclesPerPiece);
  int64_t pieces = std::min({count, total_cycles / kCyclesPerPiece, most});
  if (pieces <= 1) return body(0, count);
  if (pieces > pool.thread_count() && pieces < count) pieces -= pieces % pool.thread_count();
  const Cancellation& cancellation = Cancellation::Current();
  pool.ParallelFor(pieces, [&](int64_t piece) {
    cancellation.ThrowIfCancelled();
    body(count * piece / pieces, count * (piece + 1) / pieces);
  });
}

}  // namespace berth::cpu

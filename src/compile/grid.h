#pragma once

#include <cstdint>

#include "ir/ir.h"

namespace berth {

// The participants in a run: each is one device's part of it. They are numbered replica by replica.
struct Grid {
  // Each pair of participants has a mailbox, and each participant a thread.
  static constexpr int64_t kMaxSize = 256;

  int64_t replicas = 1;
  int64_t partitions = 1;

  int64_t size() const { return replicas * partitions; }
  int64_t Participant(int64_t replica, int64_t partition) const { return replica * partitions + partition; }
  // Throws unless both counts are positive and the size is within the limit.
  void Check() const;
};

// The grid that a framework exported the module for.
Grid DeclaredGrid(const Module& module);

// Marks a module as the program of one participant, in which every value is that participant's own. Any other module
// is lowered for a grid of one.
void SetParticipantGrid(Module& module, const Grid& grid);
Grid ParticipantGrid(const Module& module);

}  // namespace berth

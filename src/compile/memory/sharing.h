#pragma once

#include <optional>
#include <vector>

#include "compile/program.h"

namespace berth {

// Where a buffer lives: wherever another one does, at a place outside the arena, or (with neither) in the arena.
struct Home {
  std::optional<BufferId> shares_with;
  std::optional<Place> fixed;
};

// Lets buffers share memory wherever that saves a copy: updates in place, loop carries, the results of branches and of
// the program, and donated parameters. Adds the copies that remain to the program. Returns a home for each buffer.
std::vector<Home> ShareBuffers(Program& program);

}  // namespace berth

// A program for several devices: what each of them runs, and where the arguments and results lie.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compile/core/affine_index.h"
#include "compile/grid.h"
#include "ir/ir.h"

namespace berth {

struct Program;

// A strided part of an array.
struct Window {
  Type type;
  AffineIndex layout;

  bool operator==(const Window&) const = default;
};

// How an array is spread over the participants. It is cut into equal tiles, numbered in row-major order.
struct Distribution {
  static constexpr int64_t kNoTile = -1;

  Type type;   // Of the whole array.
  Dims cuts;   // For each dimension, into how many parts.
  Dims tiles;  // For each participant, the tile that it holds.
  // For each participant, which term it holds of a tile that is a sum still to be added up. Empty for any other array.
  Dims terms;
  // If present, there is one tile, and it is this in place of the whole array.
  std::optional<Window> window;
};

// An op that could not work on its operand's tiles as they lay, so that the devices had to gather them.
struct Gathering {
  std::string op;
  Location location;
  Type type;  // Of the whole operand.
};

struct ParallelProgram {
  std::string name;
  Grid grid;
  // For each participant. It takes the parameters that it has a tile of, in order, and gives the results likewise.
  std::vector<std::shared_ptr<const Program>> programs;
  std::vector<Distribution> parameters;
  std::vector<Distribution> results;
  std::vector<Gathering> gatherings;
  std::vector<std::string> parameter_names;  // Empty unless the program is partitioned.
};

}  // namespace berth

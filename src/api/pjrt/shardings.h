#pragma once

#include <string>

#include "compile/parallel_program.h"

namespace berth::pjrt {

// A serialised OpSharding, which is how a client learns the shardings that Berth chose.
std::string SerializeSharding(const Distribution& distribution, int64_t partition_count);

}  // namespace berth::pjrt

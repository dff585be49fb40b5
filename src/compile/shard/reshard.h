#pragma once

#include "compile/shard/axes.h"
#include "compile/shard/emitter.h"

namespace berth::shard {

// A value of the whole program, as one device has it.
struct Share {
  Value* value;
  Sharding sharding;
};

// The same tensor, of the type `whole`, under another sharding. Prefers the steps that move least: a slice, a
// reduce-scatter, a permutation, an all-to-all, and only then an all-gather.
Value* Reshard(Emitter& emitter, const Type& whole, Share share, const Sharding& wanted);

}  // namespace berth::shard

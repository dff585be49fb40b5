// What puts Berth's steps into the traces of jax.profiler.
#pragma once

#include <memory>

#include "runtime/trace.h"

namespace berth::pjrt {

// The trace that runs should record into, or null if no profiler is on.
std::shared_ptr<Trace> ActiveTrace();

// For the list of extensions in the function table.
void* ProfilerExtension();

}  // namespace berth::pjrt

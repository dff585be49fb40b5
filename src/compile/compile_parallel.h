// Compiling for several devices.
#pragma once

#include "compile/options.h"
#include "compile/parallel_program.h"
#include "compile/shard/partition.h"
#include "compile/target.h"
#include "ir/ir.h"

namespace berth {

// Splits a verified module as its shardings say, and compiles the one program that every participant runs.
ParallelProgram CompileSharded(const Module& module, const Target& target, const PartitionOptions& partitioning,
                               const CompileOptions& options = {});

}  // namespace berth

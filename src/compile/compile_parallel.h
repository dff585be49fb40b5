// Compiling a verified module for several devices, in each of the three ways that it can be spread over them.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <span>
#include <string>

#include "compile/options.h"
#include "compile/parallel_program.h"
#include "compile/shard/partition.h"
#include "compile/target.h"
#include "ir/ir.h"

namespace berth {

// As its shardings say. Every participant runs the same program.
ParallelProgram CompileSharded(const Module& module, const Target& target, const PartitionOptions& partitioning,
                               const CompileOptions& options = {});

// With the rows of its batch shared among `count` replicas. `batch` may name the arguments that hold it.
ParallelProgram CompileReplicated(const Module& module, const Target& target, int64_t count,
                                  std::span<const std::string> batch, const CompileOptions& options = {});

// What placing needs to know about a device.
struct Site {
  const Target* target;
  bool is_host;  // It shares the host's memory, and can call host functions.
};

struct PlacedProgram {
  ParallelProgram program;
  std::vector<int> sites;  // By participant. A device without work is none.
};

// As the `berth.device` attributes of its ops say. `find_site` gives the position of the site that one names, or
// nothing to leave the op unpinned.
PlacedProgram CompilePlaced(const Module& module, std::span<const Site> sites,
                            absl::FunctionRef<std::optional<int>(const std::string& name)> find_site,
                            const CompileOptions& options = {});

}  // namespace berth

#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compile/options.h"
#include "ir/ir.h"
#include "runtime/buffer.h"
#include "runtime/device.h"

namespace berth {

// What a compiled program will do, for people to read.
struct ProgramSummary {
  struct Step {
    std::string name;    // Its kind and its source lines: "loop model.py:12".
    std::string detail;  // Its sizes and what it computes.
    int depth = 0;       // How many loops and branches are around it.
  };
  std::vector<Step> steps;
  int64_t parameter_bytes = 0;
  int64_t result_bytes = 0;
  int64_t constant_bytes = 0;
  int64_t arena_bytes = 0;
  // For a program on a group of devices, which has the steps and the memory of each in place of those above.
  std::shared_ptr<const PlacementSummary> placement;
};

// The memory of one run, between its checks and its start.
struct PreparedRun {
  absl::InlinedVector<std::shared_ptr<Allocation>, 8> parameters;
  absl::InlinedVector<std::shared_ptr<Allocation>, 8> results;
  absl::InlinedVector<Event, 8> after;
};

// A module's entry function, compiled for one device. Any number of threads may run it at once.
class Executable {
 public:
  Executable(const Module& module, Device& device, const CompileOptions& options = {});
  Executable(std::shared_ptr<const Program> program, Device& device);

  const std::string& name() const;
  Device& device() const { return *device_; }
  const std::vector<Type>& parameter_types() const;
  const std::vector<Type>& result_types() const;
  // Whether the program asks for this argument to be donated, so that a result can take over its memory.
  bool donates(size_t parameter) const;
  ProgramSummary Summarize() const;

  // Throws, with the arguments untouched, if their number, types or device are wrong or the results cannot be
  // allocated. A donated argument is overwritten only if `arguments` holds the last reference to its memory, so move in
  // those that are given up; any other is copied first.
  std::vector<Buffer> Run(std::span<const Buffer> arguments, Trace* trace = nullptr) const;

  // The three parts of Run, for a run on several devices, where none may start until all have passed their checks.
  PreparedRun Prepare(std::span<const Buffer> arguments) const;
  [[nodiscard]] Event Start(const PreparedRun& run, Trace* trace, const Participant* participant) const;
  std::vector<Buffer> Results(PreparedRun&& run, const Event& done) const;

 private:
  Device* device_;
  std::shared_ptr<const Program> program_;
  std::unique_ptr<LoadedProgram> loaded_;
};

}  // namespace berth

#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "compile/parallel_program.h"
#include "runtime/executable.h"
#include "runtime/rendezvous.h"

namespace berth {

// The device that a participant runs on. Several participants may share one.
struct Assignee {
  Device* device = nullptr;  // Null for one in another process.
  int process = Rendezvous::kHere;
};

// What one run cost.
struct RunCounts {
  int64_t launches = 0;
  int64_t bytes_between_devices = 0;
  int64_t bytes_uploaded = 0;
};

// A program that is loaded on several devices. Any number of threads may run it at once, unless it spans processes:
// then every process must start its runs in the same order.
class ParallelExecutable {
 public:
  // For each of this process's participants in order, what it holds.
  using Shares = std::vector<std::vector<Buffer>>;

  // `transport` must outlive this object, and is needed only if a participant is in another process.
  ParallelExecutable(ParallelProgram program, std::span<const Assignee> assignment, Transport* transport = nullptr);

  const ParallelProgram& program() const { return program_; }
  // The numbers of this process's participants, and their executables.
  const std::vector<int>& local_participants() const { return local_participants_; }
  const std::vector<Executable>& local_executables() const { return executables_; }

  // Checks the arguments and allocates the results, as Executable::Prepare does.
  std::vector<PreparedRun> Prepare(const Shares& arguments) const;
  // Runs the participants side by side until all are done. If one fails, all end, and its error is thrown.
  Shares Run(std::vector<PreparedRun> prepared, Trace* trace = nullptr, RunCounts* counts = nullptr) const;

 private:
  std::unique_ptr<Rendezvous> TakeRendezvous() const;

  ParallelProgram program_;
  std::vector<Rendezvous::Seat> seats_;
  Transport* transport_ = nullptr;
  std::vector<int> local_participants_;
  std::vector<Executable> executables_;

  mutable std::mutex mutex_;
  mutable std::unique_ptr<Rendezvous> spare_;  // From the last run, so that the next allocates none.
};

}  // namespace berth

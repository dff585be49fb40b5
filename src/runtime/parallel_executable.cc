#include "runtime/parallel_executable.h"

#include "base/affinity.h"
#include "base/cancellation.h"
#include "runtime/team.h"
#include "runtime/transport.h"

namespace berth {

ParallelExecutable::ParallelExecutable(ParallelProgram program, std::span<const Assignee> assignment,
                                       Transport* transport)
    : program_(std::move(program)) {
  if (assignment.size() != program_.programs.size()) {
    throw InvalidArgument("{} is compiled for {} devices, got {}", program_.name, program_.programs.size(),
                          assignment.size());
  }
  for (const auto& [device, process] : assignment) {
    const int number = static_cast<int>(seats_.size());
    if (device == nullptr) {
      BERTH_CHECK(transport != nullptr);
      transport_ = transport;
      seats_.push_back({fmt::format("a device of process {}", process), process});
      continue;
    }
    seats_.push_back({device->info().name()});
    local_participants_.push_back(number);
    executables_.emplace_back(program_.programs[number], *device);
  }
}

std::vector<PreparedRun> ParallelExecutable::Prepare(const Shares& arguments) const {
  if (arguments.size() != executables_.size()) {
    throw InvalidArgument("{} runs on {} devices here, and got arguments for {}", program_.name, executables_.size(),
                          arguments.size());
  }
  std::vector<PreparedRun> prepared;
  prepared.reserve(arguments.size());
  try {
    for (size_t i = 0; i < arguments.size(); ++i) prepared.push_back(executables_[i].Prepare(arguments[i]));
  } catch (const Error& error) {
    // The other processes have started, and would wait for this one.
    if (transport_ != nullptr) transport_->Fail(error);
    throw;
  }
  return prepared;
}

std::unique_ptr<Rendezvous> ParallelExecutable::TakeRendezvous() const {
  const std::lock_guard lock(mutex_);
  return spare_ != nullptr ? std::move(spare_) : std::make_unique<Rendezvous>(seats_, transport_);
}

ParallelExecutable::Shares ParallelExecutable::Run(std::vector<PreparedRun> prepared, Trace* trace,
                                                   RunCounts* counts) const {
  std::unique_ptr<Rendezvous> rendezvous = TakeRendezvous();
  Shares results(executables_.size());
  const Cancellation& cancellation = Cancellation::Current();
  RunAsTeam(executables_.size(), [&](size_t i) {
    const CancellationScope scope(&cancellation);
    const Participant participant = {*rendezvous, local_participants_[i]};
    std::optional<Error> failure;
    try {
      const ScopedAffinity affinity(executables_[i].device().info().cpus);
      const Event done = executables_[i].Start(prepared[i], trace, &participant);
      done.Wait();
      results[i] = executables_[i].Results(std::move(prepared[i]), done);
    } catch (...) {
      failure = CurrentError();
    }
    rendezvous->Leave(participant.number, std::move(failure));
  });
  if (rendezvous->failure()) throw Error(*rendezvous->failure());
  if (counts != nullptr) {
    counts->launches += std::ssize(executables_);
    counts->bytes_between_devices += rendezvous->bytes_moved();
  }
  rendezvous->Reset();
  const std::lock_guard lock(mutex_);
  spare_ = std::move(rendezvous);
  return results;
}

}  // namespace berth

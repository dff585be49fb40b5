#include "api/device_group.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "compile/compile_parallel.h"
#include "compile/program.h"
#include "runtime/placement_summary.h"
#include "runtime/spread_array.h"

namespace berth {
namespace {

// What the rest of the runtime sees is a signature on whole arrays, with no steps.
struct GroupProgram : Program {
  ParallelProgram parallel;
  std::vector<Device*> devices;  // By participant.
};

SpreadArray& ArrayOf(const std::shared_ptr<Allocation>& allocation) { return static_cast<SpreadArray&>(*allocation); }

std::string ListNames(const std::vector<Device*>& devices) {
  std::vector<std::string> names;
  for (const Device* device : devices) names.push_back(device->info().name());
  return fmt::format("{}", fmt::join(names, ", "));
}

std::vector<Assignee> AssignmentOf(const std::vector<Device*>& devices) {
  std::vector<Assignee> assignment;
  for (Device* device : devices) assignment.push_back({device});
  return assignment;
}

void RequireReduced(const std::vector<Distribution>& distributions) {
  for (const Distribution& distribution : distributions) {
    if (distribution.terms.empty()) continue;
    throw Unimplemented("an argument or result of type {} is unreduced, and a whole array cannot be", distribution.type)
        .WithAdvice("Export the program with reduced arguments and results.");
  }
}

}  // namespace

class DeviceGroup::Loaded final : public LoadedProgram {
 public:
  Loaded(DeviceGroup& group, const GroupProgram& program)
      : group_(group), devices_(program.devices), executable_(program.parallel, AssignmentOf(program.devices)) {}

  Event Run(const Launch& launch) const override {
    for (const Event& event : launch.after) event.Wait();
    const ParallelProgram& program = executable_.program();
    RunCounts counts;
    ParallelExecutable::Shares arguments(devices_.size());
    for (size_t i = 0; i < launch.parameters.size(); ++i) {
      std::vector<Buffer> shares = ArrayOf(launch.parameters[i]).SharesFor(program.parameters[i], devices_, counts);
      for (size_t participant = 0; participant < shares.size(); ++participant) {
        if (shares[participant].memory == nullptr) continue;
        // A participant may know the same bytes by another type, as it does a complex array.
        std::vector<Buffer>& own = arguments[participant];
        shares[participant].type = executable_.local_executables()[participant].parameter_types()[own.size()];
        own.push_back(std::move(shares[participant]));
      }
    }

    ParallelExecutable::Shares results = executable_.Run(executable_.Prepare(arguments), launch.trace, &counts);
    for (size_t i = launch.results.size(); i-- > 0;) {
      std::vector<Buffer> shares(devices_.size());
      for (size_t participant = 0; participant < shares.size(); ++participant) {
        if (program.results[i].tiles[participant] == Distribution::kNoTile) continue;
        shares[participant] = std::move(results[participant].back());
        results[participant].pop_back();
      }
      ArrayOf(launch.results[i]).SetShares(program.results[i], std::move(shares));
    }

    const std::lock_guard lock(group_.mutex_);
    group_.counts_.launches += counts.launches;
    group_.counts_.bytes_between_devices += counts.bytes_between_devices;
    group_.counts_.bytes_uploaded += counts.bytes_uploaded;
    return {};
  }

  std::shared_ptr<const PlacementSummary> Placement() const override {
    return std::make_shared<const PlacementSummary>(Summarize(executable_));
  }

 private:
  DeviceGroup& group_;
  std::vector<Device*> devices_;
  ParallelExecutable executable_;
};

DeviceGroup::DeviceGroup(std::vector<Device*> available, GroupOptions options) : options_(std::move(options)) {
  for (const std::string& name : options_.devices) {
    Device* device = &FindDevice(available, name);
    if (std::ranges::count(members_, device) != 0) {
      throw InvalidArgument("{} is named twice", device->info().name()).WithAdvice("Name each device once.");
    }
    members_.push_back(device);
  }
  if (members_.empty()) members_ = std::move(available);
  Assign(options_.replicas, 1);
  info_ = {.kind = "group", .description = ListNames(members_)};
}

// Neighbours in the list are neighbours in the machine, and the devices of one replica exchange the most.
std::vector<Device*> DeviceGroup::Assign(int64_t replicas, int64_t devices_per_replica) const {
  const Grid grid = {replicas, devices_per_replica};
  grid.Check();
  if (grid.size() > std::ssize(members_)) {
    throw InvalidArgument("{} replica(s) of {} device(s) each need {} devices, and there are {}: {}", replicas,
                          devices_per_replica, grid.size(), members_.size(), ListNames(members_))
        .WithAdvice(options_.devices.empty() ? fmt::format("Set BERTH_CPU_DEVICES={}.", grid.size())
                                             : "Name more devices, or none to have them chosen.");
  }
  return {members_.begin(), members_.begin() + grid.size()};
}

// A saved model's job and task are those of the cluster that it was trained on, so only the type and the index count.
std::optional<int> DeviceGroup::FindMember(const std::string& name) const {
  const DeviceName given = DeviceName::Parse(name);
  const DeviceName wanted = {.type = given.type, .index = given.index};
  std::map<std::string, int> seen;  // By kind.
  for (size_t i = 0; i < members_.size() && wanted != DeviceName(); ++i) {
    const std::string& kind = members_[i]->info().kind;
    if (wanted.Matches(DeviceName::Local(kind, seen[kind]++))) return static_cast<int>(i);
  }
  return std::nullopt;
}

RunCounts DeviceGroup::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

std::shared_ptr<Allocation> DeviceGroup::Allocate(int64_t /*size*/) { return std::make_shared<SpreadArray>(); }

std::shared_ptr<Allocation> DeviceGroup::Borrow(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  auto array = std::make_shared<SpreadArray>();
  array->SetBytes(bytes, std::move(owner));
  return array;
}

Event DeviceGroup::Upload(std::span<const std::byte> from, std::shared_ptr<Allocation> to) {
  const auto copy = std::make_shared<const std::vector<std::byte>>(from.begin(), from.end());
  ArrayOf(to).SetBytes(*copy, copy);
  return {};
}

Event DeviceGroup::Download(std::shared_ptr<Allocation> from, std::span<std::byte> to, Event after) {
  after.Wait();
  ArrayOf(from).CopyTo(to);
  return {};
}

std::shared_ptr<const Program> DeviceGroup::Compile(const Module& module, const CompileOptions& options) const {
  const auto program = std::make_shared<GroupProgram>();
  const Grid grid = DeclaredGrid(module);
  if (grid.replicas > 1 || (grid.size() > 1 && options_.replicas > 1)) {
    throw Unimplemented("the model was exported for {} replica(s) of {} device(s), and cannot be replicated here",
                        grid.replicas, grid.partitions)
        .WithAdvice("Export it with a mesh that has an axis for the batch, and run it without replicas.");
  }
  if (options_.replicas > 1 && !module.entry().body.arguments.empty()) {
    program->devices = Assign(options_.replicas, 1);
    program->parallel = CompileReplicated(module, target(), options_.replicas, options_.batch, options);
  } else if (grid.size() > 1) {
    program->devices = Assign(1, grid.partitions);
    program->parallel = CompileSharded(module, target(), {grid}, options);
  } else {
    std::vector<Site> sites;
    for (const Device* member : members_) sites.push_back({&member->target(), member->info().shares_host_memory});
    sites.resize(std::min<size_t>(sites.size(), Grid::kMaxSize));
    PlacedProgram placed = CompilePlaced(
        module, sites,
        [&](const std::string& name) {
          const std::optional<int> member = FindMember(name);
          return member < std::ssize(sites) ? member : std::nullopt;
        },
        options);
    for (const int site : placed.sites) program->devices.push_back(members_[site]);
    program->parallel = std::move(placed.program);
  }
  RequireReduced(program->parallel.parameters);
  RequireReduced(program->parallel.results);

  program->name = program->parallel.name;
  for (const Distribution& parameter : program->parallel.parameters) program->parameter_types.push_back(parameter.type);
  for (const Distribution& result : program->parallel.results) program->result_types.push_back(result.type);
  program->parameters.resize(program->parameter_types.size());
  program->result_donors.resize(program->result_types.size());
  return program;
}

std::unique_ptr<LoadedProgram> DeviceGroup::Load(std::shared_ptr<const Program> program) {
  return std::make_unique<Loaded>(*this, static_cast<const GroupProgram&>(*program));
}

}  // namespace berth

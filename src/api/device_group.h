#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "api/devices.h"
#include "runtime/parallel_executable.h"

namespace berth {

struct GroupOptions {
  // The names of the devices to use, in order. By default all of them, in the order of the topology.
  std::vector<std::string> devices;
  // More than one makes a program for one device data-parallel.
  int replicas = 1;
  // The arguments whose rows the replicas share. By default they are found from the shapes.
  std::vector<std::string> batch;
};

// Several devices that act as one, so that whatever runs a model on a device can run it on them. Its buffers are whole
// arrays. A program is replicated if the options say so, else sharded if it was exported for several devices, and
// else placed as its ops are pinned: `/device:CPU:1` is the group's second CPU, and an op whose device the group lacks
// is not pinned.
class DeviceGroup final : public Device {
 public:
  // The devices must outlive the group. Throws if the options ask for the impossible.
  explicit DeviceGroup(std::vector<Device*> available, GroupOptions options = {});

  const std::vector<Device*>& members() const { return members_; }
  // The position of the member that an op with this device is pinned to.
  std::optional<int> FindMember(const std::string& name) const;
  // Of all its runs so far.
  RunCounts counts() const;

  const DeviceInfo& info() const override { return info_; }
  const Target& target() const override { return members_[0]->target(); }
  std::shared_ptr<Allocation> Allocate(int64_t size) override;
  std::shared_ptr<Allocation> Borrow(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) override;
  Event Upload(std::span<const std::byte> from, std::shared_ptr<Allocation> to) override;
  Event Download(std::shared_ptr<Allocation> from, std::span<std::byte> to, Event after) override;
  std::shared_ptr<const Program> Compile(const Module& module, const CompileOptions& options) const override;
  // For a program that this group compiled.
  std::unique_ptr<LoadedProgram> Load(std::shared_ptr<const Program> program) override;

 private:
  class Loaded;

  std::vector<Device*> Assign(int64_t replicas, int64_t devices_per_replica) const;

  std::vector<Device*> members_;
  GroupOptions options_;
  DeviceInfo info_;

  mutable std::mutex mutex_;
  RunCounts counts_;
};

}  // namespace berth

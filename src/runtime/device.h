// What a back end provides. The rest of the runtime knows devices only through this interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compile/target.h"
#include "runtime/event.h"

namespace berth {

struct CompileOptions;
struct Module;
struct Participant;
struct PlacementSummary;
struct Program;
class Trace;

// A block of a device's memory, returned to the device when the last owner lets go. It may outlive its device.
class Allocation {
 public:
  virtual ~Allocation() = default;
  // An address on the device. The host may use it only if DeviceInfo::shares_host_memory.
  virtual std::byte* address() const = 0;
  // False for memory that Berth borrows, which is therefore never written and never reused for a result.
  virtual bool is_owned() const = 0;
};

struct DeviceInfo {
  std::string kind;  // "cpu".
  int ordinal = 0;   // Among the devices of its kind.
  std::string description;
  bool shares_host_memory = false;
  std::vector<int> cpus;  // Where the threads that drive it should run. Empty for anywhere.

  std::string name() const { return kind + ":" + std::to_string(ordinal); }
};

struct Launch {
  // One for each of the program's parameters, and one for each of its results. A result that the program computes
  // in place is the same allocation as its parameter.
  std::span<const std::shared_ptr<Allocation>> parameters;
  std::span<const std::shared_ptr<Allocation>> results;
  // The program starts once these are done. If one failed it is skipped, and its event carries that failure.
  std::span<const Event> after;
  Trace* trace = nullptr;
  // Null unless the program is one device's part of a run on several. It lasts until the program ends.
  const Participant* participant = nullptr;
};

// A program in the form that one device runs. Any number of threads may run it at once.
class LoadedProgram {
 public:
  virtual ~LoadedProgram() = default;
  // Keeps the launch's allocations until the program ends. A device that runs on the caller's thread throws a failure
  // instead of returning it in the event.
  [[nodiscard]] virtual Event Run(const Launch& launch) const = 0;
  // Null unless it runs on several devices.
  virtual std::shared_ptr<const PlacementSummary> Placement() const { return nullptr; }
};

// Safe to call from any thread. It outlives the programs loaded on it.
class Device {
 public:
  virtual ~Device() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual const Target& target() const = 0;

  // Throws if the memory cannot be had.
  virtual std::shared_ptr<Allocation> Allocate(int64_t size) = 0;
  // Uses host memory where it lies, holding `owner` for as long as it does. The bytes must not change meanwhile.
  // Returns null if the device cannot use that memory; upload it then.
  virtual std::shared_ptr<Allocation> Borrow(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) = 0;

  // The host's bytes must stay valid until the event is ready.
  [[nodiscard]] virtual Event Upload(std::span<const std::byte> from, std::shared_ptr<Allocation> to) = 0;
  [[nodiscard]] virtual Event Download(std::shared_ptr<Allocation> from, std::span<std::byte> to, Event after) = 0;

  // By default, for target(). A back end has no reason to override it; a group of devices does.
  virtual std::shared_ptr<const Program> Compile(const Module& module, const CompileOptions& options) const;
  virtual std::unique_ptr<LoadedProgram> Load(std::shared_ptr<const Program> program) = 0;
};

}  // namespace berth

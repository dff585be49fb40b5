#include "api/pjrt/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "api/pjrt/function_table.h"

namespace berth::pjrt {

struct MemoryMethods {
  Header header = {.struct_size = sizeof(MemoryMethods)};
  size_t instance_size = sizeof(const MemoryMethods*);
  void* (*find_attachment)(Memory* memory, const void* key);
  void (*attach)(Memory* memory, const void* key, void* data, void (*destroy)(void*));
};

namespace {

// The default comes first.
constexpr std::array<std::string_view, 3> kMemoryKinds = {"device", "pinned_host", "unpinned_host"};

void* FindAttachment(Memory* memory, const void* key) noexcept {
  const std::lock_guard lock(memory->attachments_mutex);
  const auto entry = memory->attachments.find(key);
  return entry == memory->attachments.end() ? nullptr : entry->second.get();
}

void Attach(Memory* memory, const void* key, void* data, void (*destroy)(void*)) noexcept {
  const std::lock_guard lock(memory->attachments_mutex);
  memory->attachments[key] = std::shared_ptr<void>(data, [destroy](void* attachment) {
    if (destroy != nullptr) destroy(attachment);
  });
}

constexpr MemoryMethods kMemoryMethods = {.find_attachment = FindAttachment, .attach = Attach};

void GetId(Query<DeviceHandle, int>& call) { call.answer = call.object->id; }
void GetProcessIndex(Query<DeviceHandle, int>& call) { call.answer = call.object->process; }
void GetKind(Query<DeviceHandle, Text>& call) { call.answer = ArrayOf(call.object->kind); }
void GetShortText(Query<DeviceHandle, Text>& call) { call.answer = ArrayOf(call.object->short_text); }
void GetLongText(Query<DeviceHandle, Text>& call) { call.answer = ArrayOf(call.object->long_text); }
void GetDescription(Query<DeviceHandle, DeviceHandle*>& call) { call.answer = call.object; }
void IsAddressable(Query<DeviceHandle, bool>& call) { call.answer = call.object->device != nullptr; }
void GetHardwareId(Query<DeviceHandle, int>& call) {
  call.answer = call.object->device != nullptr ? call.object->device->info().ordinal : -1;
}
void GetMemories(Query<DeviceHandle, Array<Memory*>>& call) { call.answer = ArrayOf(call.object->memories); }
void GetDefaultMemory(Query<DeviceHandle, Memory*>& call) { call.answer = &call.object->default_memory(); }
void GetAttributes(Query<DeviceHandle, Loan<Array<NamedValue>>>& call) { call.answer = {}; }

// Unlike every other list in PJRT, this one has its count first.
struct DescriptionAttributes {
  size_t count = 0;
  const NamedValue* attributes = nullptr;
};

void GetDescriptionAttributes(Query<DeviceHandle, DescriptionAttributes>& call) { call.answer = {}; }

struct Statistic {
  int64_t value = 0;
  bool is_known = false;
};

struct MemoryStats {
  int64_t bytes_in_use;
  Statistic peak_bytes_in_use;
  Statistic allocation_count;
  Statistic largest_allocation;
  std::array<Statistic, 7> limits_and_pools;
};

void GetMemoryStats(Query<DeviceHandle, MemoryStats>& call) {
  const ArrayUsage::Totals totals = call.object->usage->totals();
  call.answer = {.bytes_in_use = totals.bytes,
                 .peak_bytes_in_use = {totals.peak_bytes, true},
                 .allocation_count = {totals.array_count, true},
                 .largest_allocation = {totals.largest_bytes, true}};
}

void GetMemoryId(Query<Memory, int>& call) { call.answer = call.object->id; }
void GetMemoryKind(Query<Memory, Text>& call) { call.answer = ArrayOf(call.object->kind); }
void GetMemoryKindId(Query<Memory, int>& call) { call.answer = call.object->kind_id; }
void GetMemoryText(Query<Memory, Text>& call) { call.answer = ArrayOf(call.object->text); }
void GetMemoryDevices(Query<Memory, Array<DeviceHandle*>>& call) { call.answer = {&call.object->device, 1}; }

}  // namespace

void ArrayUsage::Add(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  totals_.bytes += bytes;
  totals_.peak_bytes = std::max(totals_.peak_bytes, totals_.bytes);
  totals_.largest_bytes = std::max(totals_.largest_bytes, bytes);
  ++totals_.array_count;
}

void ArrayUsage::Remove(int64_t bytes) {
  const std::lock_guard lock(mutex_);
  totals_.bytes -= bytes;
}

ArrayUsage::Totals ArrayUsage::totals() const {
  const std::lock_guard lock(mutex_);
  return totals_;
}

DeviceHandle::DeviceHandle(Device* device, int id, int process)
    : device(device),
      id(id),
      process(process),
      kind(device != nullptr ? device->info().kind : "cpu"),
      short_text(fmt::format("berth:{}", id)),
      long_text(device != nullptr ? fmt::format("BerthDevice(id={}, name={})", id, device->info().name())
                                  : fmt::format("BerthDevice(id={}, process={})", id, process)),
      memory_storage(kMemoryKinds.size()) {
  for (Memory& memory : memory_storage) {
    memory.methods = &kMemoryMethods;
    memory.device = this;
    memory.kind_id = static_cast<int>(memories.size());
    memory.id = id * static_cast<int>(kMemoryKinds.size()) + memory.kind_id;
    memory.kind = kMemoryKinds[memory.kind_id];
    memory.text = fmt::format("BerthMemory(device={}, kind={})", id, memory.kind);
    memories.push_back(&memory);
  }
}

Device& DeviceHandle::local() const {
  if (device == nullptr) {
    throw InvalidArgument("{} belongs to process {}", short_text, process)
        .WithAdvice("Put arrays only on jax.local_devices(), and move them between processes inside a program.");
  }
  return *device;
}

Memory& DeviceHandle::MemoryOfKind(std::string_view kind) const {
  for (Memory* memory : memories) {
    if (memory->kind == kind) return *memory;
  }
  throw NotFound("{} has no memory of kind \"{}\"", short_text, kind)
      .WithAdvice(fmt::format("Choose from {}.", fmt::join(kMemoryKinds, ", ")));
}

void AddDeviceFunctions(FunctionTable& table) {
  table.Set<GetId>(Slot::kDescriptionId);
  table.Set<GetProcessIndex>(Slot::kDescriptionProcessIndex);
  table.Set<GetDescriptionAttributes>(Slot::kDescriptionAttributes);
  table.Set<GetKind>(Slot::kDescriptionKind);
  table.Set<GetShortText>(Slot::kDescriptionDebugString);
  table.Set<GetLongText>(Slot::kDescriptionToString);

  table.Set<GetDescription>(Slot::kDeviceDescription);
  table.Set<IsAddressable>(Slot::kDeviceIsAddressable);
  table.Set<GetHardwareId>(Slot::kDeviceLocalHardwareId);
  table.Set<GetMemories>(Slot::kDeviceAddressableMemories);
  table.Set<GetDefaultMemory>(Slot::kDeviceDefaultMemory);
  table.Set<GetMemoryStats>(Slot::kDeviceMemoryStats);
  table.Set<GetAttributes>(Slot::kDeviceAttributes);

  table.Set<GetMemoryId>(Slot::kMemoryId);
  table.Set<GetMemoryKind>(Slot::kMemoryKind);
  table.Set<GetMemoryKindId>(Slot::kMemoryKindId);
  table.Set<GetMemoryText>(Slot::kMemoryDebugString);
  table.Set<GetMemoryText>(Slot::kMemoryToString);
  table.Set<GetMemoryDevices>(Slot::kMemoryAddressableByDevices);
}

}  // namespace berth::pjrt

#include "api/pjrt/client.h"

#include <utility>

#include "api/pjrt/function_table.h"

namespace berth::pjrt {
namespace {

constexpr std::string_view kPlatformName = "berth";
constexpr std::string_view kPlatformVersion = "Berth " BERTH_VERSION;

struct CreateArguments {
  Header header;
  Array<NamedValue> options;
  // A key-value store that the processes of a distributed job share.
  void* store_get;
  void* store_get_context;
  void* store_put;
  void* store_put_context;
  Client* client;
};

void Create(CreateArguments& call) { call.client = new Client(); }
void Destroy(Action<Client>& call) { delete call.object; }
void GetPlatformName(Query<Client, Text>& call) { call.answer = ArrayOf(kPlatformName); }
void GetPlatformVersion(Query<Client, Text>& call) { call.answer = ArrayOf(kPlatformVersion); }
void GetProcessIndex(Query<Client, int>& call) { call.answer = 0; }
void GetDevices(Query<Client, Array<DeviceHandle*>>& call) { call.answer = ArrayOf(call.object->devices()); }
void GetMemories(Query<Client, Array<Memory*>>& call) { call.answer = ArrayOf(call.object->memories()); }

struct LookupArguments {
  Header header;
  Client* client;
  int id;
  DeviceHandle* device;
};

void LookupDevice(LookupArguments& call) { call.device = &call.client->DeviceWithId(call.id); }

}  // namespace

Client::Client() : device_storage_(OpenDevices()) {
  for (const std::unique_ptr<Device>& device : device_storage_) {
    DeviceHandle& handle = handle_storage_.emplace_back(*device, static_cast<int>(devices_.size()));
    devices_.push_back(&handle);
    memories_.insert(memories_.end(), handle.memories.begin(), handle.memories.end());
  }
}

DeviceHandle& Client::DeviceWithId(int64_t id) const {
  if (id < 0 || std::cmp_greater_equal(id, devices_.size())) {
    throw NotFound("there is no device with id {}: the ids go from 0 to {}", id, devices_.size() - 1)
        .WithAdvice("Set BERTH_CPU_DEVICES=N before the process starts to have N devices.");
  }
  return *devices_[id];
}

void AddClientFunctions(FunctionTable& table) {
  table.Set<Create>(Slot::kClientCreate);
  table.Set<Destroy>(Slot::kClientDestroy);
  table.Set<GetPlatformName>(Slot::kClientPlatformName);
  table.Set<GetPlatformVersion>(Slot::kClientPlatformVersion);
  table.Set<GetProcessIndex>(Slot::kClientProcessIndex);
  table.Set<GetDevices>(Slot::kClientDevices);
  table.Set<GetDevices>(Slot::kClientAddressableDevices);
  table.Set<LookupDevice>(Slot::kClientLookupDevice);
  table.Set<LookupDevice>(Slot::kClientLookupAddressableDevice);
  table.Set<GetMemories>(Slot::kClientAddressableMemories);
}

}  // namespace berth::pjrt

#include "api/pjrt/client.h"

#include <numeric>
#include <utility>

#include "api/pjrt/function_table.h"
#include "api/pjrt/job.h"

namespace berth::pjrt {
namespace {

constexpr std::string_view kPlatformName = "berth";
constexpr std::string_view kPlatformVersion = "Berth " BERTH_VERSION;

struct CreateArguments {
  Header header;
  Array<NamedValue> options;
  StoreCallbacks store;
  Client* client;
};

void Create(CreateArguments& call) { call.client = new Client(ReadJob(call.options, call.store)); }
void Destroy(Action<Client>& call) { delete call.object; }
void GetPlatformName(Query<Client, Text>& call) { call.answer = ArrayOf(kPlatformName); }
void GetPlatformVersion(Query<Client, Text>& call) { call.answer = ArrayOf(kPlatformVersion); }
void GetProcessIndex(Query<Client, int>& call) { call.answer = call.object->process(); }
void GetDevices(Query<Client, Array<DeviceHandle*>>& call) { call.answer = ArrayOf(call.object->devices()); }
void GetLocalDevices(Query<Client, Array<DeviceHandle*>>& call) { call.answer = ArrayOf(call.object->local_devices()); }
void GetMemories(Query<Client, Array<Memory*>>& call) { call.answer = ArrayOf(call.object->memories()); }

struct LookupArguments {
  Header header;
  Client* client;
  int id;
  DeviceHandle* device;
};

void LookupDevice(LookupArguments& call) { call.device = &call.client->DeviceWithId(call.id); }

void LookupLocalDevice(LookupArguments& call) {
  const std::vector<DeviceHandle*>& devices = call.client->local_devices();
  if (call.id < 0 || call.id >= std::ssize(devices)) throw NotFound("this process has no device number {}", call.id);
  call.device = devices[call.id];
}

struct AssignmentArguments {
  Header header;
  Client* client;
  int replica_count;
  int partition_count;
  size_t size;
  int* ids;
};

// Devices are numbered along the topology, so the partitions of a replica are neighbours.
void GetDefaultAssignment(AssignmentArguments& call) {
  const int64_t count = int64_t{call.replica_count} * call.partition_count;
  if (count > static_cast<int64_t>(call.size)) throw InvalidArgument("there is no room for {} devices' ids", count);
  call.client->DeviceWithId(count - 1);
  std::iota(call.ids, call.ids + count, 0);
}

// The transport finds out by itself when a process has gone.
void IgnoreProcessInfo(Action<Client>& /*call*/) {}

std::string DeviceCountKey(int process) { return fmt::format("berth/devices/{}", process); }

}  // namespace

Client::Client(const std::optional<Job>& job) : process_(job ? job->process : 0), device_storage_(OpenDevices()) {
  if (job) {
    job->put(DeviceCountKey(process_), std::to_string(device_storage_.size()));
    transport_ = Connect(*job);
  }
  for (int process = 0; process < (job ? job->process_count : 1); ++process) {
    if (process != process_) {
      for (int left = std::stoi(job->get(DeviceCountKey(process), job->timeout)); left > 0; --left) {
        AddDevice(nullptr, process);
      }
      continue;
    }
    for (const std::unique_ptr<Device>& device : device_storage_) {
      const DeviceHandle& handle = *local_devices_.emplace_back(&AddDevice(device.get(), process));
      memories_.insert(memories_.end(), handle.memories.begin(), handle.memories.end());
    }
  }
}

DeviceHandle& Client::AddDevice(Device* device, int process) {
  return *devices_.emplace_back(&handle_storage_.emplace_back(device, static_cast<int>(devices_.size()), process));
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
  table.Set<GetLocalDevices>(Slot::kClientAddressableDevices);
  table.Set<LookupDevice>(Slot::kClientLookupDevice);
  table.Set<LookupLocalDevice>(Slot::kClientLookupAddressableDevice);
  table.Set<GetDefaultAssignment>(Slot::kClientDefaultDeviceAssignment);
  table.Set<IgnoreProcessInfo>(Slot::kClientUpdateProcessInfo);
  table.Set<GetMemories>(Slot::kClientAddressableMemories);
}

}  // namespace berth::pjrt

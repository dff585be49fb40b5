#include "api/pjrt/compile_options.h"

#include <numeric>
#include <optional>

#include "base/error.h"
#include "base/protobuf.h"

namespace berth::pjrt {
namespace {

using namespace protobuf;

// Field numbers, grouped by message from the outermost in.
constexpr int kBuildOptionsField = 3;
constexpr int kNamedOptionsField = 7;

constexpr int kOptionNameField = 1;
constexpr int kOptionValueField = 2;

constexpr int kBoolValueField = 2;

constexpr int kDeviceOrdinalField = 1;
constexpr int kReplicaCountField = 4;
constexpr int kPartitionCountField = 5;
constexpr int kDeviceAssignmentField = 9;
constexpr int kOpenResultsField = 12;
constexpr int kOpenParametersField = 18;

constexpr int kAssignedReplicasField = 1;
constexpr int kAssignedPartitionsField = 2;
constexpr int kPartitionDevicesField = 3;

constexpr int kDeviceIdsField = 1;

std::vector<bool> FindFlags(std::string_view message, int field) {
  const std::vector<int64_t> numbers = FindNumbers(message, field);
  return {numbers.begin(), numbers.end()};
}

// The message has a list of the replicas' devices for each partition.
Dims ReadAssignment(const std::vector<std::string_view>& partitions, const Grid& grid) {
  Dims ids(grid.size());
  for (int64_t partition = 0; partition < std::ssize(partitions); ++partition) {
    const std::vector<int64_t> replicas = FindNumbers(partitions[partition], kDeviceIdsField);
    if (std::ssize(partitions) != grid.partitions || std::ssize(replicas) != grid.replicas) {
      throw InvalidArgument("the device assignment must be of {} replicas by {} partitions, got {} by {}",
                            grid.replicas, grid.partitions, replicas.size(), partitions.size());
    }
    for (int64_t replica = 0; replica < grid.replicas; ++replica) {
      ids[grid.Participant(replica, partition)] = replicas[replica];
    }
  }
  return ids;
}

}  // namespace

DeviceRequest ReadDeviceRequest(std::string_view compile_options) {
  const std::string_view build_options = FindField(compile_options, kBuildOptionsField);
  DeviceRequest request = {.grid = {FindNumber(build_options, kReplicaCountField).value_or(1),
                                    FindNumber(build_options, kPartitionCountField).value_or(1)},
                           .open_parameters = FindFlags(build_options, kOpenParametersField),
                           .open_results = FindFlags(build_options, kOpenResultsField)};
  request.grid.Check();
  const std::vector<std::string_view> partitions =
      FindFields(FindField(build_options, kDeviceAssignmentField), kPartitionDevicesField);
  request.device_ids = ReadAssignment(partitions, request.grid);
  if (partitions.empty()) {
    // An ordinal of -1 leaves the choice to the plugin.
    const int64_t first = std::max<int64_t>(FindNumber(build_options, kDeviceOrdinalField).value_or(0), 0);
    std::iota(request.device_ids.begin(), request.device_ids.end(), first);
  }
  return request;
}

CompileOptions ReadCompileOptions(std::string_view compile_options) {
  CompileOptions options{.flush_subnormals = true};
  for (const std::string_view entry : FindFields(compile_options, kNamedOptionsField)) {
    const std::string_view name = FindField(entry, kOptionNameField);
    if (name.starts_with("xla_")) continue;
    const std::optional<int64_t> value = FindNumber(FindField(entry, kOptionValueField), kBoolValueField);
    if (name != "berth_optimize" || !value) {
      throw InvalidArgument("No such compile option: '{}', or its value is of the wrong type", name)
          .WithAdvice("Berth has one option, berth_optimize, which is True or False.");
    }
    options.optimize = *value != 0;
  }
  return options;
}

std::string SerializeDeviceAssignment(const DeviceRequest& request) {
  const Grid& grid = request.grid;
  std::string message =
      NumberField(kAssignedReplicasField, grid.replicas) + NumberField(kAssignedPartitionsField, grid.partitions);
  for (int64_t partition = 0; partition < grid.partitions; ++partition) {
    Dims ids;
    for (int64_t replica = 0; replica < grid.replicas; ++replica) {
      ids.push_back(request.device_ids[grid.Participant(replica, partition)]);
    }
    message += BytesField(kPartitionDevicesField, NumbersField(kDeviceIdsField, ids));
  }
  return message;
}

}  // namespace berth::pjrt

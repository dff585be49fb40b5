#include "api/pjrt/compile_options.h"

#include <optional>

#include "api/pjrt/protobuf.h"
#include "base/error.h"

namespace berth::pjrt {
namespace {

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

constexpr int kAssignedReplicasField = 1;
constexpr int kAssignedPartitionsField = 2;
constexpr int kPartitionDevicesField = 3;

constexpr int kDeviceIdsField = 1;

}  // namespace

DeviceRequest ReadDeviceRequest(std::string_view compile_options) {
  const std::string_view build_options = FindField(compile_options, kBuildOptionsField);
  const std::string_view assignment = FindField(build_options, kDeviceAssignmentField);
  const std::optional<int64_t> assigned_id = FindNumber(FindField(assignment, kPartitionDevicesField), kDeviceIdsField);
  // An ordinal of -1 leaves the choice to the plugin.
  const int64_t ordinal = std::max<int64_t>(FindNumber(build_options, kDeviceOrdinalField).value_or(0), 0);
  return {.replica_count = FindNumber(build_options, kReplicaCountField).value_or(1),
          .partition_count = FindNumber(build_options, kPartitionCountField).value_or(1),
          .first_device_id = assigned_id.value_or(ordinal)};
}

CompileOptions ReadCompileOptions(std::string_view compile_options) {
  CompileOptions options{.flush_subnormals = true};
  while (!compile_options.empty()) {
    const uint64_t tag = TakeVarint(compile_options);
    const std::string_view entry = TakeValue(compile_options, tag % 8);
    if (tag / 8 != kNamedOptionsField) continue;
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

std::string SerializeDeviceAssignment(int device_id) {
  return NumberField(kAssignedReplicasField, 1) + NumberField(kAssignedPartitionsField, 1) +
         BytesField(kPartitionDevicesField, BytesField(kDeviceIdsField, Varint(device_id)));
}

}  // namespace berth::pjrt

#include "api/pjrt/compile_options.h"

#include <optional>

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

enum WireType { kVarint = 0, kFixed64 = 1, kLengthPrefixed = 2, kFixed32 = 5 };

std::string_view TakeBytes(std::string_view& message, uint64_t count) {
  if (count > message.size()) throw InvalidArgument("the compile options end in the middle of a field");
  const std::string_view bytes = message.substr(0, count);
  message.remove_prefix(count);
  return bytes;
}

uint64_t TakeVarint(std::string_view& message) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(TakeBytes(message, 1).front());
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw InvalidArgument("the compile options hold a number of more than 64 bits");
}

std::string_view TakeValue(std::string_view& message, uint64_t wire_type) {
  if (wire_type == kLengthPrefixed) return TakeBytes(message, TakeVarint(message));
  if (wire_type == kFixed64) return TakeBytes(message, 8);
  if (wire_type == kFixed32) return TakeBytes(message, 4);
  if (wire_type != kVarint) throw InvalidArgument("the compile options hold a field of wire type {}", wire_type);
  const std::string_view start = message;
  TakeVarint(message);
  return start.substr(0, start.size() - message.size());
}

// The bytes of the first field with this number; none if it is absent.
std::string_view FindField(std::string_view message, int field) {
  while (!message.empty()) {
    const uint64_t tag = TakeVarint(message);
    const std::string_view value = TakeValue(message, tag % 8);
    if (tag / 8 == field) return value;
  }
  return {};
}

// Also reads the first number of a packed list.
std::optional<int64_t> FindNumber(std::string_view message, int field) {
  std::string_view value = FindField(message, field);
  if (value.empty()) return std::nullopt;
  return static_cast<int64_t>(TakeVarint(value));
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string NumberField(int field, uint64_t value) { return Varint(field * 8 + kVarint) + Varint(value); }

std::string BytesField(int field, const std::string& bytes) {
  return Varint(field * 8 + kLengthPrefixed) + Varint(bytes.size()) + bytes;
}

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
  CompileOptions options;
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

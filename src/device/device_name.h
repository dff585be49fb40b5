// Names of devices, in the form that TensorFlow made common: /job:J/replica:R/task:T/device:TYPE:N.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth {

// A field that is absent matches anything.
struct DeviceName {
  std::optional<std::string> job;
  std::optional<int> replica;
  std::optional<int> task;
  std::optional<std::string> type;  // In upper case: "CPU".
  std::optional<int> index;

  // Takes any subset of the fields, "*" for a value, and the short forms "cpu", "cpu:0" and "/cpu:0".
  static DeviceName Parse(std::string_view text);
  // The full name of one of this process's own devices.
  static DeviceName Local(std::string_view type, int index);

  // Whether `device` has each of the fields that this name has.
  bool Matches(const DeviceName& device) const;
  // The name with the fields of both. Throws if they give one field different values.
  DeviceName MergedWith(const DeviceName& other) const;
  std::string ToString() const;
  bool operator==(const DeviceName&) const = default;
};

}  // namespace berth

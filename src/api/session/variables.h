// The values of a TensorFlow model's variables.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <mutex>
#include <string>

#include "import/tensor_files/host_tensor.h"
#include "runtime/buffer.h"

namespace berth {

// One that lies in a file reaches the device when it is first used. Keras stores each weight twice, and uses one.
class VariableValue {
 public:
  explicit VariableValue(Buffer buffer) : type_(buffer.type), buffer_(std::move(buffer)) {}
  explicit VariableValue(const HostTensor& stored) : type_(stored.type), stored_(stored.bytes) {}

  const Type& type() const { return type_; }
  const Buffer& On(Device& device) const {
    std::call_once(is_on_device_, [&] {
      if (buffer_.device == nullptr) buffer_ = ShareWithDevice(device, type_, stored_.view, stored_.owner);
    });
    return buffer_;
  }

 private:
  Type type_;
  SharedBytes stored_;
  mutable std::once_flag is_on_device_;
  mutable Buffer buffer_;
};

// All the variables at one moment. A call that changes some makes a new set, so other calls keep the one they have.
struct Variables {
  template <typename Value>
  void Set(const std::string& name, const Value& value) {
    std::shared_ptr<const VariableValue>& entry = values[name];
    if (entry == nullptr || entry->type() != value.type) ++shape_changes;
    entry = std::make_shared<const VariableValue>(value);
  }

  absl::flat_hash_map<std::string, std::shared_ptr<const VariableValue>> values;
  int64_t shape_changes = 0;  // While this stays the same, so do the variables' names and types.
};

}  // namespace berth

// What is behind the handles that several parts of the C API use.
#pragma once

#include <berth/berth.h>

#include <cstring>
#include <deque>
#include <memory>
#include <string>

#include "api/c/error.h"
#include "api/c/kernel_registry.h"
#include "api/devices.h"
#include "api/eager/op_cache.h"
#include "base/cancellation.h"
#include "runtime/buffer.h"

namespace berth::c {

struct Context;

// Keeps the device's whole context alive.
using SharedDevice = std::shared_ptr<const berth_device>;

}  // namespace berth::c

struct berth_device {
  berth_device(berth::c::Context& owner, berth::Device& device);
  berth::c::SharedDevice Share() const;

  berth::c::Context& owner;
  berth::Device& device;
  std::string name;
  mutable berth::OpCache ops;
  mutable berth::c::KernelRegistry kernels;
};

struct berth_context {
  std::shared_ptr<berth::c::Context> shared;
};

struct berth_tensor {
  berth::c::SharedDevice device;
  berth::Buffer buffer;
  bool is_read_only = false;  // As DLPack said when the memory arrived.
};

struct berth_cancellation {
  berth::Cancellation state;
};

namespace berth::c {

// Lives until the last handle that was made from it is destroyed.
struct Context : std::enable_shared_from_this<Context> {
  Devices devices;
  std::deque<berth_device> handles;  // One for each device.
};

// Gives something back to the caller who lent it. `deleter` is set last, because after a failure it must not be called.
struct Loan {
  Loan() = default;
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() {
    if (deleter != nullptr) deleter(user_data);
  }

  berth_deleter deleter = nullptr;
  void* user_data = nullptr;
};

// Checks what a caller says about a tensor.
Type TensorType(ElementType element, const int64_t* shape, int32_t rank);

// A tensor of the caller's own memory, which is given back through `deleter` unless this throws.
berth_tensor* NewView(const berth_device& device, const Type& type, const void* data, berth_deleter deleter,
                      void* user_data);

// A struct of options as this version of Berth has it, from a caller who may have been compiled for another.
template <typename Options>
Options ReadOptions(const Options* given) {
  Options options = {};
  if (given == nullptr) return options;
  if (given->struct_size < sizeof(given->struct_size)) {
    throw InvalidArgument("the options have a struct_size of {}", given->struct_size)
        .WithAdvice("Set it to the size of the struct.");
  }
  std::memcpy(&options, given, std::min(given->struct_size, sizeof(options)));
  return options;
}

}  // namespace berth::c

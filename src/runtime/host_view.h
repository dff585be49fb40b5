// Host memory that belongs to someone else.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "runtime/buffer.h"

namespace berth {

class HostView final : public Allocation {
 public:
  HostView(const std::byte* address, std::shared_ptr<const void> owner)
      : address_(const_cast<std::byte*>(address)), owner_(std::move(owner)) {}

  std::byte* address() const override { return address_; }
  bool is_owned() const override { return false; }

 private:
  std::byte* address_;
  std::shared_ptr<const void> owner_;
};

// A buffer whose memory is the array at `data`, wherever that lies, and which holds `owner`. Unlike ShareWithDevice it
// never keeps a copy, so what the owner writes between two runs is seen by the second. Throws unless the device shares
// the host's memory. Such a device takes a view at any address as a parameter.
Buffer ViewOnDevice(Device& device, const Type& type, const std::byte* data, std::shared_ptr<const void> owner);

}  // namespace berth

// The kernel's news of devices that come, change and go.
#pragma once

#include <libudev.h>

#include <memory>

#include "node/host/descriptor.h"

namespace berth::node {

class DeviceEvents {
 public:
  // From the kernel itself, so that it works where udevd does not run.
  DeviceEvents()
      : context_(udev_new(), udev_unref),
        monitor_(udev_monitor_new_from_netlink(context_.get(), "kernel"), udev_monitor_unref) {
    if (monitor_ == nullptr || udev_monitor_enable_receiving(monitor_.get()) < 0) ThrowErrno("watch", "devices");
  }

  int descriptor() const { return udev_monitor_get_fd(monitor_.get()); }

  // Returns whether any concerned a device with a node.
  bool Take() const {
    bool has_node = false;
    while (udev_device* device = udev_monitor_receive_device(monitor_.get())) {
      has_node |= udev_device_get_devnode(device) != nullptr;
      udev_device_unref(device);
    }
    return has_node;
  }

 private:
  std::unique_ptr<udev, udev* (*)(udev*)> context_;
  std::unique_ptr<udev_monitor, udev_monitor* (*)(udev_monitor*)> monitor_;
};

}  // namespace berth::node

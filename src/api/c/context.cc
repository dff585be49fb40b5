// Contexts, their devices, and cancellation.

#include "api/c/handles.h"
#include "api/interrupt.h"

using namespace berth;     // NOLINT(google-build-using-namespace): the C functions cannot be inside it.
using namespace berth::c;  // NOLINT(google-build-using-namespace)

berth_device::berth_device(Context& owner, Device& device)
    : owner(owner), device(device), name(device.info().name()), ops(device) {}

SharedDevice berth_device::Share() const { return {owner.shared_from_this(), this}; }

const char* berth_version() { return BERTH_VERSION; }

berth_error* berth_context_create(const berth_context_options* options, berth_context** context) {
  return Guard([&] {
    berth_context*& result = Required(context, "context");
    const berth_context_options chosen = ReadOptions(options);
    auto shared = std::make_shared<Context>();
    shared->devices = OpenDevices({.thread_count = chosen.thread_count, .cpu_device_count = chosen.cpu_device_count});
    for (const std::unique_ptr<Device>& device : shared->devices) shared->handles.emplace_back(*shared, *device);
    result = new berth_context{std::move(shared)};
  });
}

void berth_context_destroy(berth_context* context) { delete context; }

size_t berth_context_device_count(const berth_context* context) {
  return context == nullptr ? 0 : context->shared->handles.size();
}

const berth_device* berth_context_device(const berth_context* context, size_t index) {
  return index < berth_context_device_count(context) ? &context->shared->handles[index] : nullptr;
}

berth_error* berth_context_find_device(const berth_context* context, const char* name, const berth_device** device) {
  return Guard([&] {
    const Context& shared = *Required(context, "context").shared;
    const Device& found = FindDevice(shared.devices, RequiredText(name, "name"));
    const auto is_found = [&](const berth_device& handle) { return &handle.device == &found; };
    Required(device, "device") = &*std::ranges::find_if(shared.handles, is_found);
  });
}

const char* berth_device_name(const berth_device* device) { return device == nullptr ? nullptr : device->name.c_str(); }

const char* berth_device_type(const berth_device* device) {
  return device == nullptr ? nullptr : device->device.info().kind.c_str();
}

int32_t berth_device_id(const berth_device* device) { return device == nullptr ? -1 : device->device.info().ordinal; }

const char* berth_device_description(const berth_device* device) {
  return device == nullptr ? nullptr : device->device.info().description.c_str();
}

bool berth_device_shares_host_memory(const berth_device* device) {
  return device != nullptr && device->device.info().shares_host_memory;
}

berth_error* berth_cancellation_create(berth_cancellation** cancellation) {
  return Guard([&] {
    berth_cancellation*& result = Required(cancellation, "cancellation");
    result = new berth_cancellation;
  });
}

void berth_cancellation_destroy(berth_cancellation* cancellation) {
  if (cancellation != nullptr && CancelledOnInterrupt() == &cancellation->state) CancelOnInterrupt(nullptr);
  delete cancellation;
}

void berth_cancellation_cancel(berth_cancellation* cancellation) {
  if (cancellation != nullptr) cancellation->state.Cancel();
}

bool berth_cancellation_is_cancelled(const berth_cancellation* cancellation) {
  return cancellation != nullptr && cancellation->state.is_cancelled();
}

void berth_cancel_on_interrupt(berth_cancellation* cancellation) {
  CancelOnInterrupt(cancellation == nullptr ? nullptr : &cancellation->state);
}

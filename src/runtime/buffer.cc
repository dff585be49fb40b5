#include "runtime/buffer.h"

#include <utility>
#include <vector>

#include "base/error.h"
#include "runtime/alignment.h"

namespace berth {
namespace {

void CheckSize(const Type& type, size_t size) {
  if (!type.is_static()) throw InvalidArgument("a buffer needs a static shape, got {}", type);
  if (std::cmp_not_equal(size, type.byte_size())) {
    throw InvalidArgument("a buffer of type {} holds {} bytes, got {}", type, type.byte_size(), size);
  }
}

}  // namespace

Buffer CopyToDevice(Device& device, const Type& type, std::span<const std::byte> bytes) {
  CheckSize(type, bytes.size());
  Buffer buffer = {.type = type, .device = &device, .memory = device.Allocate(type.byte_size())};
  if (!bytes.empty()) device.Upload(bytes, buffer.memory).Wait();
  return buffer;
}

Buffer ShareWithDevice(Device& device, const Type& type, std::span<const std::byte> bytes,
                       std::shared_ptr<const void> owner) {
  CheckSize(type, bytes.size());
  if (!IsAlignedFor(type.element(), bytes.data())) return CopyToDevice(device, type, bytes);
  // `owner` is not moved: it has to keep the bytes alive for the copy if the device declines them.
  std::shared_ptr<Allocation> memory = device.Borrow(bytes, owner);  // NOLINT(performance-unnecessary-value-param)
  if (memory == nullptr) return CopyToDevice(device, type, bytes);
  return {.type = type, .device = &device, .memory = std::move(memory)};
}

void CopyToHost(const Buffer& buffer, std::span<std::byte> bytes) {
  CheckSize(buffer.type, bytes.size());
  buffer.ready.Wait();
  if (!bytes.empty()) buffer.device->Download(buffer.memory, bytes, buffer.ready).Wait();
}

Buffer CopyBetweenDevices(const Buffer& buffer, Device& destination) {
  if (buffer.device->info().shares_host_memory) {
    buffer.ready.Wait();
    return CopyToDevice(destination, buffer.type, std::span(buffer.memory->address(), buffer.type.byte_size()));
  }
  std::vector<std::byte> staging(buffer.type.byte_size());
  CopyToHost(buffer, staging);
  return CopyToDevice(destination, buffer.type, staging);
}

}  // namespace berth

#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "ir/type.h"

namespace berth {

// Bytes together with whatever keeps them alive.
struct SharedBytes {
  std::span<const std::byte> view;
  std::shared_ptr<const void> owner;

  SharedBytes Slice(size_t offset, size_t size) const { return {view.subspan(offset, size), owner}; }
};

// New memory that is aligned and padded as a mapped file is, so that a device can use it in place.
class NewBytes {
 public:
  explicit NewBytes(size_t size);

  std::span<std::byte> view() const { return {storage_.get(), size_}; }
  SharedBytes Share() const { return {view(), storage_}; }

 private:
  std::shared_ptr<std::byte> storage_;
  size_t size_;
};

// A dense, row-major, little-endian tensor in host memory.
struct HostTensor {
  std::string name;  // Empty for a .npy file.
  Type type;
  SharedBytes bytes;
  // NumPy saves bfloat16 and the other types that it lacks as bare bytes. Then `type` has unsigned elements of the
  // right size, and only the model can say what they are.
  bool is_untyped = false;
};

}  // namespace berth

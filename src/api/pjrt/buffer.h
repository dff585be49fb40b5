#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "api/pjrt/device.h"
#include "runtime/buffer.h"

namespace berth::pjrt {

// A buffer that can be deleted or donated while the client still holds it. Safe to use from any thread.
class BufferHandle {
 public:
  BufferHandle(Buffer buffer, Memory& memory);
  ~BufferHandle();
  BufferHandle(const BufferHandle&) = delete;
  BufferHandle& operator=(const BufferHandle&) = delete;

  // These three outlast the contents.
  const Type& type() const { return buffer_.type; }
  const Event& ready() const { return buffer_.ready; }
  Memory& memory() const { return *memory_; }

  // Throws if the contents are gone.
  Buffer Get() const;
  bool is_deleted() const;
  void Delete();

  // Deletes the contents so that a program may overwrite them, unless they are referred to from outside.
  void Donate();
  // Takes back a donation to a program that never started.
  void Restore(std::shared_ptr<Allocation> allocation);

  // An external reference, such as a NumPy view, keeps the bytes alive and unchanged even after Delete.
  void AddExternalReference();
  void DropExternalReference();
  std::byte* address() const;

 private:
  // Needs the lock. Null deletes the contents.
  void SetContents(std::shared_ptr<Allocation> allocation);

  mutable std::mutex mutex_;
  Buffer buffer_;  // Only its `memory` ever changes, and is null once deleted.
  Memory* memory_;
  std::shared_ptr<ArrayUsage> usage_;
  int external_reference_count_ = 0;
  std::shared_ptr<Allocation> externally_held_;
};

}  // namespace berth::pjrt

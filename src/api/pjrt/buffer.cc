#include "api/pjrt/buffer.h"

#include <utility>

#include "api/pjrt/element_types.h"
#include "api/pjrt/function_table.h"

namespace berth::pjrt {
namespace {

Error DeletedError(const Type& type) {
  return FailedPrecondition("the buffer of type {} has been deleted or donated", type)
      .WithAdvice("Use the result of the call that it was donated to, or copy the array before donating it.");
}

void Destroy(Action<BufferHandle>& call) { delete call.object; }
void GetElementType(Query<BufferHandle, int>& call) { call.answer = PjrtTypeNumber(call.object->type()); }
void GetDimensions(Query<BufferHandle, Array<int64_t>>& call) { call.answer = ArrayOf(call.object->type().dims()); }
void GetDynamicDimensions(Query<BufferHandle, Array<size_t>>& call) { call.answer = {}; }
void GetSize(Query<BufferHandle, size_t>& call) { call.answer = call.object->type().byte_size(); }
void GetDevice(Query<BufferHandle, DeviceHandle*>& call) { call.answer = call.object->memory().device; }
void GetMemory(Query<BufferHandle, Memory*>& call) { call.answer = &call.object->memory(); }
void GetReadyEvent(Query<BufferHandle, Event*>& call) { call.answer = new Event(call.object->ready()); }
void GetAddress(Query<BufferHandle, void*>& call) { call.answer = call.object->address(); }
void IsDeleted(Query<BufferHandle, bool>& call) { call.answer = call.object->is_deleted(); }
void Delete(Action<BufferHandle>& call) { call.object->Delete(); }
void AddExternalReference(Action<BufferHandle>& call) { call.object->AddExternalReference(); }
void DropExternalReference(Action<BufferHandle>& call) { call.object->DropExternalReference(); }

// A yes is what lets JAX give NumPy a view instead of a copy.
void IsOnCpu(Query<BufferHandle, bool>& call) {
  call.answer = call.object->memory().device->device->info().shares_host_memory;
}

}  // namespace

BufferHandle::BufferHandle(Buffer buffer, Memory& memory)
    : buffer_(std::move(buffer)), memory_(&memory), usage_(memory.device->usage) {
  usage_->Add(type().byte_size());
}

BufferHandle::~BufferHandle() { SetContents(nullptr); }

void BufferHandle::SetContents(std::shared_ptr<Allocation> allocation) {
  if (buffer_.memory != nullptr) usage_->Remove(type().byte_size());
  buffer_.memory = std::move(allocation);
  if (buffer_.memory != nullptr) usage_->Add(type().byte_size());
}

Buffer BufferHandle::Get() const {
  const std::lock_guard lock(mutex_);
  if (buffer_.memory == nullptr) throw DeletedError(type());
  return buffer_;
}

bool BufferHandle::is_deleted() const {
  const std::lock_guard lock(mutex_);
  return buffer_.memory == nullptr;
}

void BufferHandle::Delete() {
  const std::lock_guard lock(mutex_);
  SetContents(nullptr);
}

void BufferHandle::Donate() {
  const std::lock_guard lock(mutex_);
  if (external_reference_count_ == 0) SetContents(nullptr);
}

void BufferHandle::Restore(std::shared_ptr<Allocation> allocation) {
  const std::lock_guard lock(mutex_);
  SetContents(std::move(allocation));
}

void BufferHandle::AddExternalReference() {
  const std::lock_guard lock(mutex_);
  if (buffer_.memory == nullptr) throw DeletedError(type());
  externally_held_ = buffer_.memory;
  ++external_reference_count_;
}

void BufferHandle::DropExternalReference() {
  const std::lock_guard lock(mutex_);
  if (external_reference_count_ == 0) throw FailedPrecondition("the buffer has no external reference to drop");
  if (--external_reference_count_ == 0) externally_held_.reset();
}

std::byte* BufferHandle::address() const {
  const std::lock_guard lock(mutex_);
  const std::shared_ptr<Allocation>& allocation = externally_held_ != nullptr ? externally_held_ : buffer_.memory;
  if (allocation == nullptr) throw DeletedError(type());
  return allocation->address();
}

void AddBufferFunctions(FunctionTable& table) {
  table.Set<Destroy>(Slot::kBufferDestroy);
  table.Set<GetElementType>(Slot::kBufferElementType);
  table.Set<GetDimensions>(Slot::kBufferDimensions);
  table.Set<GetDimensions>(Slot::kBufferUnpaddedDimensions);
  table.Set<GetDynamicDimensions>(Slot::kBufferDynamicDimensions);
  table.Set<GetSize>(Slot::kBufferSizeOnDevice);
  table.Set<GetDevice>(Slot::kBufferDevice);
  table.Set<GetMemory>(Slot::kBufferMemory);
  table.Set<GetReadyEvent>(Slot::kBufferReadyEvent);
  table.Set<GetAddress>(Slot::kBufferAddress);
  table.Set<GetAddress>(Slot::kBufferUnsafePointer);
  table.Set<IsOnCpu>(Slot::kBufferIsOnCpu);
  table.Set<IsDeleted>(Slot::kBufferIsDeleted);
  table.Set<Delete>(Slot::kBufferDelete);
  table.Set<AddExternalReference>(Slot::kBufferAddExternalReference);
  table.Set<DropExternalReference>(Slot::kBufferDropExternalReference);
}

}  // namespace berth::pjrt

// Making buffers, and moving their contents between the host and devices.

#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include "api/pjrt/buffer.h"
#include "api/pjrt/client.h"
#include "api/pjrt/element_types.h"
#include "api/pjrt/function_table.h"
#include "base/strided_copy.h"
#include "runtime/host_view.h"

namespace berth::pjrt {
namespace {

// PJRT has a second form of layout, made of strides, which is told apart by `kind`.
struct Layout {
  static constexpr int kAxisOrder = 0;

  Header header;
  Header axis_order_header;
  Array<int64_t> fastest_axis_first;
  const int64_t* tile_dims;
  Array<size_t> tile_ranks;
  int kind;
};

// Null stands for row-major.
bool IsRowMajor(const Layout* layout) {
  if (layout == nullptr) return true;
  bool is_row_major = layout->kind == Layout::kAxisOrder && layout->tile_ranks.size == 0;
  const Array<int64_t>& axes = layout->fastest_axis_first;
  for (size_t i = 0; is_row_major && i < axes.size; ++i) is_row_major = axes.data[i] + i + 1 == axes.size;
  return is_row_major;
}

void CheckRowMajor(const Layout* layout) {
  if (!IsRowMajor(layout)) {
    throw Unimplemented("Berth keeps arrays in row-major order, and another layout was requested")
        .WithAdvice("Leave the layout to Berth, and transpose the array if its order in memory matters.");
  }
}

Memory& Destination(DeviceHandle* device, Memory* memory) {
  if (memory != nullptr) return *memory;
  if (device == nullptr) throw InvalidArgument("a new buffer needs a device or a memory");
  return device->default_memory();
}

// Ordinary host memory for `type`, whose size a broadcast array can make arbitrarily large.
class StagingArea {
 public:
  explicit StagingArea(const Type& type)
      : size_(type.byte_size()), storage_(std::make_unique_for_overwrite<std::byte[]>(size_)) {}
  std::span<std::byte> bytes() const { return {storage_.get(), size_}; }

 private:
  size_t size_;
  std::unique_ptr<std::byte[]> storage_;
};

Buffer Upload(Device& device, const Type& type, const std::byte* data, std::span<const int64_t> given_strides) {
  const int element_size = ByteWidth(type.element());
  Dims strides(given_strides.begin(), given_strides.end());
  if (strides.empty()) {
    strides = RowMajorStrides(type.dims());
    for (int64_t& stride : strides) stride *= element_size;
  }
  if (strides.size() != type.dims().size()) {
    throw InvalidArgument("an array of type {} needs {} strides, got {}", type, type.rank(), strides.size());
  }
  const StridedArray array = {.data = data, .element_size = element_size, .dims = type.dims(), .strides = strides};
  const int bits = BitWidth(type.element());
  // NumPy ignores the spare bits of a narrow element, whereas Berth's kernels count on their being zero.
  const bool has_spare_bits = bits < 8 && type.element() != ElementType::kBool;
  if (IsDense(array) && !has_spare_bits)
    return CopyToDevice(device, type, {data, static_cast<size_t>(type.byte_size())});

  const StagingArea staging(type);
  CopyToDense(array, staging.bytes().data());
  if (has_spare_bits) {
    for (std::byte& element : staging.bytes()) element &= static_cast<std::byte>((1 << bits) - 1);
  }
  return CopyToDevice(device, type, staging.bytes());
}

struct FromHostArguments {
  Header header;
  Client* client;
  const std::byte* data;
  int type_number;
  Array<int64_t> dims;
  Array<int64_t> strides;  // In bytes. Empty for a dense array.
  int how_long_data_lives;
  DeviceHandle* device;
  Memory* memory;
  const Layout* layout;
  Event* done_with_data;
  BufferHandle* buffer;
};

// Always copies, even where the client offers its memory: NumPy programs go on to change their arrays, and kernels
// need padding that NumPy's memory lacks.
void FromHost(FromHostArguments& call) {
  CheckRowMajor(call.layout);
  Memory& memory = Destination(call.device, call.memory);
  const Type type = TypeFromPjrt(call.type_number, call.dims.span());
  call.buffer = new BufferHandle(Upload(memory.device->local(), type, call.data, call.strides.span()), memory);
  call.done_with_data = new Event();
}

struct UninitializedArguments {
  Header header;
  Client* client;
  Array<int64_t> dims;
  int type_number;
  const Layout* layout;
  DeviceHandle* device;
  Memory* memory;
  BufferHandle* buffer;
};

void CreateUninitialized(UninitializedArguments& call) {
  CheckRowMajor(call.layout);
  Memory& memory = Destination(call.device, call.memory);
  Device& device = memory.device->local();
  const Type type = TypeFromPjrt(call.type_number, call.dims.span());
  call.buffer =
      new BufferHandle({.type = type, .device = &device, .memory = device.Allocate(type.byte_size())}, memory);
}

struct ViewArguments {
  Header header;
  Client* client;
  std::byte* data;
  Array<int64_t> dims;
  int type_number;
  const Layout* layout;
  DeviceHandle* device;
  void (*release)(void* data, void* context);
  void* release_context;
  intptr_t stream;
  BufferHandle* buffer;
  Memory* memory;
};

// Gives memory back to the client that lent it.
struct Lender {
  ~Lender() {
    if (release != nullptr) release(data, context);
  }

  void (*release)(void* data, void* context) = nullptr;
  void* data = nullptr;
  void* context = nullptr;
};

// In bytes, for a dense array whose axes may lie in any order.
Dims StridesOf(const Type& type, const Layout& layout) {
  const std::span<const int64_t> axes = layout.fastest_axis_first.span();
  Dims strides(type.rank());
  std::iota(strides.begin(), strides.end(), 0);
  if (layout.kind != Layout::kAxisOrder || layout.tile_ranks.size != 0 || !std::ranges::is_permutation(axes, strides)) {
    throw Unimplemented("Berth reads only layouts that are an order of the axes").WithAdvice("Pass a dense array.");
  }
  int64_t stride = ByteWidth(type.element());
  for (const int64_t axis : axes) strides[axis] = std::exchange(stride, stride * type.dim(axis));
  return strides;
}

// This is how DLPack arrives. An array that is not row-major is copied, because JAX's own way of falling back to a
// copy does not work through the C interface.
void CreateView(ViewArguments& call) {
  Memory& memory = Destination(call.device, call.memory);
  Device& device = memory.device->local();
  const Type type = TypeFromPjrt(call.type_number, call.dims.span());
  const auto lender = std::make_shared<Lender>();
  Buffer buffer = IsRowMajor(call.layout) ? ViewOnDevice(device, type, call.data, lender)
                                          : Upload(device, type, call.data, StridesOf(type, *call.layout));
  call.buffer = new BufferHandle(std::move(buffer), memory);
  // Only now, because after a failure the memory is still the client's to free.
  lender->release = call.release;
  lender->data = call.data;
  lender->context = call.release_context;
}

struct ToHostArguments {
  Header header;
  BufferHandle* buffer;
  const Layout* layout;
  std::byte* destination;  // Null asks only for the size.
  size_t size;
  Event* done;
};

void ToHost(ToHostArguments& call) {
  CheckRowMajor(call.layout);
  const size_t size = call.buffer->type().byte_size();
  if (call.destination == nullptr) {
    call.size = size;
    return;
  }
  CopyToHost(call.buffer->Get(), {call.destination, std::min(size, call.size)});
  call.done = new Event();
}

struct CopyArguments {
  Header header;
  BufferHandle* buffer;
  Memory* destination;
  BufferHandle* copy;
};

void CopyToMemory(CopyArguments& call) {
  Device& device = call.destination->device->local();
  call.copy = new BufferHandle(CopyBetweenDevices(call.buffer->Get(), device), *call.destination);
}

}  // namespace

void AddTransferFunctions(FunctionTable& table) {
  table.Set<FromHost>(Slot::kClientBufferFromHost);
  table.Set<CreateUninitialized>(Slot::kClientCreateUninitializedBuffer);
  table.Set<CreateView>(Slot::kClientCreateView);
  table.Set<ToHost>(Slot::kBufferToHost);
  table.Set<CopyToMemory>(Slot::kBufferCopyToMemory);
}

}  // namespace berth::pjrt

// Making, copying and reading tensors.

#include "api/c/dtypes.h"
#include "api/c/handles.h"
#include "runtime/host_view.h"

namespace berth::c {
namespace {

// NumPy's limit. A larger number is more likely to be a mistake than a rank.
constexpr int32_t kMaxRank = 64;

void CheckBytes(const Type& type, const void* data, size_t size, std::string_view name) {
  if (std::cmp_not_equal(size, type.byte_size())) {
    throw InvalidArgument("a {} takes {} bytes, got {}", type, type.byte_size(), size)
        .WithAdvice("Pass the size in bytes, and check the shape and the element type.");
  }
  if (data == nullptr && size != 0) ThrowNullArgument(name);
}

Buffer Zeros(Device& device, const Type& type) {
  if (!device.info().shares_host_memory) return CopyToDevice(device, type, std::vector<std::byte>(type.byte_size()));
  Buffer buffer = {.type = type, .device = &device, .memory = device.Allocate(type.byte_size())};
  std::memset(buffer.memory->address(), 0, type.byte_size());
  return buffer;
}

}  // namespace

Type TensorType(ElementType element, const int64_t* shape, int32_t rank) {
  if (rank < 0 || rank > kMaxRank) throw InvalidArgument("a rank must be from 0 to {}, got {}", kMaxRank, rank);
  const std::span dims = RequiredArray(shape, rank, "shape");
  if (std::ranges::any_of(dims, [](int64_t size) { return size < 0; })) {
    throw InvalidArgument("the shape {} has a negative size", ToString(dims))
        .WithAdvice("Where a model's input has a size of -1, put the size that this tensor has.");
  }
  return {element, Dims(dims.begin(), dims.end())};
}

berth_tensor* NewView(const berth_device& device, const Type& type, const void* data, berth_deleter deleter,
                      void* user_data) {
  CheckBytes(type, data, type.byte_size(), "data");
  const std::shared_ptr<Loan> loan = deleter == nullptr ? nullptr : std::make_shared<Loan>();
  auto* tensor =
      new berth_tensor{device.Share(), ViewOnDevice(device.device, type, static_cast<const std::byte*>(data), loan)};
  if (loan != nullptr) {
    loan->deleter = deleter;
    loan->user_data = user_data;
  }
  return tensor;
}

}  // namespace berth::c

using namespace berth;     // NOLINT(google-build-using-namespace): the C functions cannot be inside it.
using namespace berth::c;  // NOLINT(google-build-using-namespace)

berth_error* berth_tensor_create(const berth_device* device, berth_dtype dtype, const int64_t* shape, int32_t rank,
                                 const void* data, size_t size, berth_tensor** tensor) {
  return Guard([&] {
    berth_tensor*& result = Required(tensor, "tensor");
    Device& home = Required(device, "device").device;
    const Type type = TensorType(ElementOf(dtype), shape, rank);
    CheckBytes(type, data, size, "data");
    result = new berth_tensor{device->Share(), CopyToDevice(home, type, {static_cast<const std::byte*>(data), size})};
  });
}

berth_error* berth_tensor_zeros(const berth_device* device, berth_dtype dtype, const int64_t* shape, int32_t rank,
                                berth_tensor** tensor) {
  return Guard([&] {
    berth_tensor*& result = Required(tensor, "tensor");
    Device& home = Required(device, "device").device;
    result = new berth_tensor{device->Share(), Zeros(home, TensorType(ElementOf(dtype), shape, rank))};
  });
}

berth_error* berth_tensor_wrap(const berth_device* device, berth_dtype dtype, const int64_t* shape, int32_t rank,
                               const void* data, size_t size, berth_deleter deleter, void* user_data,
                               berth_tensor** tensor) {
  return Guard([&] {
    berth_tensor*& result = Required(tensor, "tensor");
    const Type type = TensorType(ElementOf(dtype), shape, rank);
    CheckBytes(type, data, size, "data");
    result = NewView(Required(device, "device"), type, data, deleter, user_data);
  });
}

berth_error* berth_tensor_share(const berth_tensor* tensor, berth_tensor** shared) {
  return Guard([&] {
    berth_tensor*& result = Required(shared, "shared");
    result = new berth_tensor(Required(tensor, "tensor"));
  });
}

berth_error* berth_tensor_copy(const berth_tensor* tensor, const berth_device* device, berth_tensor** copy) {
  return Guard([&] {
    berth_tensor*& result = Required(copy, "copy");
    Buffer buffer = CopyBetweenDevices(Required(tensor, "tensor").buffer, Required(device, "device").device);
    result = new berth_tensor{device->Share(), std::move(buffer)};
  });
}

void berth_tensor_destroy(berth_tensor* tensor) { delete tensor; }

const berth_device* berth_tensor_device(const berth_tensor* tensor) {
  return tensor == nullptr ? nullptr : tensor->device.get();
}

berth_dtype berth_tensor_dtype(const berth_tensor* tensor) {
  return tensor == nullptr ? BERTH_NO_DTYPE : DtypeOf(tensor->buffer.type.element()).dtype;
}

int32_t berth_tensor_rank(const berth_tensor* tensor) { return tensor == nullptr ? -1 : tensor->buffer.type.rank(); }

const int64_t* berth_tensor_shape(const berth_tensor* tensor) {
  return tensor == nullptr ? nullptr : tensor->buffer.type.dims().data();
}

size_t berth_tensor_byte_size(const berth_tensor* tensor) {
  return tensor == nullptr ? 0 : tensor->buffer.type.byte_size();
}

berth_error* berth_tensor_data(const berth_tensor* tensor, void** data) {
  return Guard([&] {
    const Buffer& buffer = Required(tensor, "tensor").buffer;
    buffer.ready.Wait();
    Required(data, "data") = buffer.memory->address();
  });
}

berth_error* berth_tensor_read(const berth_tensor* tensor, void* destination, size_t size) {
  return Guard([&] {
    const Buffer& buffer = Required(tensor, "tensor").buffer;
    CheckBytes(buffer.type, destination, size, "destination");
    CopyToHost(buffer, {static_cast<std::byte*>(destination), size});
  });
}

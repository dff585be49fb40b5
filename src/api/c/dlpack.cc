// Tensors to and from other libraries, without a copy.

#include <dlpack/dlpack.h>

#include <algorithm>

#include "api/c/dtypes.h"
#include "api/c/handles.h"

namespace berth::c {
namespace {

// DLManagedTensorVersioned, which is newer than Debian's dlpack.h.
struct VersionedTensor {
  static constexpr uint32_t kMajorVersion = 1;
  static constexpr uint32_t kMinorVersion = 1;  // The first with 8-bit floats.
  static constexpr uint64_t kIsReadOnly = 1;

  uint32_t major_version = kMajorVersion;
  uint32_t minor_version = kMinorVersion;
  void* manager_ctx = nullptr;
  void (*deleter)(VersionedTensor* self) = nullptr;
  uint64_t flags = 0;
  DLTensor dl_tensor = {};
};

DLDevice PlaceOf(const DeviceInfo& info) {
  // DLPack has one CPU, since all of the host's memory is alike.
  if (info.shares_host_memory) return {kDLCPU, 0};
  if (info.kind == "cuda") return {kDLCUDA, info.ordinal};
  return {info.kind == "opencl" ? kDLOpenCL : kDLExtDev, info.ordinal};
}

const berth_device& DeviceAt(const Context& context, DLDevice place) {
  const bool is_host = place.device_type == kDLCPU || place.device_type == kDLCUDAHost;
  if (is_host) return context.handles.front();
  for (const berth_device& handle : context.handles) {
    const DLDevice own = PlaceOf(handle.device.info());
    if (own.device_type == place.device_type && own.device_id == place.device_id) return handle;
  }
  throw NotFound("the array is on device {} of DLPack's type {}, which the context lacks", place.device_id,
                 static_cast<int>(place.device_type))
      .WithAdvice("Move the array to the CPU first.");
}

ElementType ElementOf(DLDataType type) {
  for (const DtypeInfo& info : Dtypes()) {
    const bool is_same = info.dlpack_code == type.code && 8 * ByteWidth(info.element) == type.bits;
    if (is_same && type.lanes == 1) return info.element;
  }
  throw Unimplemented("Berth has no element type for DLPack's code {} with {} bits and {} lanes", type.code, type.bits,
                      type.lanes)
      .WithAdvice("Convert the array to another type first.");
}

// A stride says nothing where there is no second element to reach with it.
void RequireRowMajor(const Type& type, const int64_t* given) {
  if (given == nullptr || type.element_count() == 0) return;
  const std::span strides(given, type.rank());
  const Dims row_major = RowMajorStrides(type.dims());
  for (int axis = 0; axis < type.rank(); ++axis) {
    if (type.dim(axis) == 1 || strides[axis] == row_major[axis]) continue;
    throw InvalidArgument("the array of shape {} has the strides {}, and Berth shares only row-major memory",
                          ToString(type.dims()), ToString(strides))
        .WithAdvice("Make it contiguous first, as numpy.ascontiguousarray and PyTorch's .contiguous() do.");
  }
}

template <typename Managed>
berth_tensor* Import(const berth_context& context, Managed& managed) {
  const DLTensor& array = managed.dl_tensor;
  const Type type = TensorType(ElementOf(array.dtype), array.shape, array.ndim);
  RequireRowMajor(type, array.strides);
  const auto give_back = [](void* user_data) {
    auto* const owner = static_cast<Managed*>(user_data);
    if (owner->deleter != nullptr) owner->deleter(owner);
  };
  const std::byte* data = array.data == nullptr ? nullptr : static_cast<std::byte*>(array.data) + array.byte_offset;
  return NewView(DeviceAt(*context.shared, array.device), type, data, give_back, &managed);
}

// Holds the memory alone, so that it does not keep a context's threads alive.
template <typename Managed>
struct Exported {
  Managed managed;
  std::shared_ptr<Allocation> memory;
  Dims shape;
  Dims strides;
};

template <typename Managed>
Managed* Export(const Buffer& buffer) {
  const Type& type = buffer.type;
  const DtypeInfo& info = DtypeOf(type.element());
  if (!info.dlpack_code) {
    throw Unimplemented("DLPack packs the elements of {}, and Berth gives each a byte", info.name)
        .WithAdvice("Convert the tensor to a type of at least 8 bits first.");
  }
  buffer.ready.Wait();
  auto* exported = new Exported<Managed>{{}, buffer.memory, type.dims(), RowMajorStrides(type.dims())};
  Managed& managed = exported->managed;
  managed.manager_ctx = exported;
  managed.deleter = [](Managed* self) { delete static_cast<Exported<Managed>*>(self->manager_ctx); };
  managed.dl_tensor = {.data = buffer.memory->address(),
                       .device = PlaceOf(buffer.device->info()),
                       .ndim = type.rank(),
                       .dtype = {*info.dlpack_code, static_cast<uint8_t>(8 * ByteWidth(info.element)), 1},
                       .shape = exported->shape.data(),
                       .strides = exported->strides.data(),
                       .byte_offset = 0};
  return &managed;
}

}  // namespace
}  // namespace berth::c

using namespace berth;     // NOLINT(google-build-using-namespace): the C functions cannot be inside it.
using namespace berth::c;  // NOLINT(google-build-using-namespace)

berth_error* berth_tensor_from_dlpack(const berth_context* context, DLManagedTensorVersioned* managed,
                                      berth_tensor** tensor) {
  return Guard([&] {
    berth_tensor*& result = Required(tensor, "tensor");
    VersionedTensor& given = Required(reinterpret_cast<VersionedTensor*>(managed), "managed");
    if (given.major_version != VersionedTensor::kMajorVersion) {
      throw Unimplemented("the array is of DLPack {}.{}, and Berth reads DLPack 1", given.major_version,
                          given.minor_version)
          .WithAdvice("Ask the other library for DLPack 1, or upgrade Berth.");
    }
    result = Import(Required(context, "context"), given);
    result->is_read_only = (given.flags & VersionedTensor::kIsReadOnly) != 0;
  });
}

berth_error* berth_tensor_to_dlpack(const berth_tensor* tensor, DLManagedTensorVersioned** managed) {
  return Guard([&] {
    DLManagedTensorVersioned*& result = Required(managed, "managed");
    VersionedTensor* exported = Export<VersionedTensor>(Required(tensor, "tensor").buffer);
    if (tensor->is_read_only) exported->flags = VersionedTensor::kIsReadOnly;
    result = reinterpret_cast<DLManagedTensorVersioned*>(exported);
  });
}

berth_error* berth_tensor_from_unversioned_dlpack(const berth_context* context, DLManagedTensor* managed,
                                                  berth_tensor** tensor) {
  return Guard([&] {
    berth_tensor*& result = Required(tensor, "tensor");
    result = Import(Required(context, "context"), Required(managed, "managed"));
  });
}

berth_error* berth_tensor_to_unversioned_dlpack(const berth_tensor* tensor, DLManagedTensor** managed) {
  return Guard([&] {
    DLManagedTensor*& result = Required(managed, "managed");
    if (Required(tensor, "tensor").is_read_only) {
      throw FailedPrecondition("the tensor's memory is read-only, which DLPack before 1.0 cannot say")
          .WithAdvice("Use the versioned form of DLPack, or export a copy of the tensor.");
    }
    result = Export<DLManagedTensor>(tensor->buffer);
  });
}

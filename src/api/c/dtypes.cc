#include "api/c/dtypes.h"

#include <dlpack/dlpack.h>

#include <algorithm>

#include "base/error.h"

namespace berth::c {
namespace {

using enum ElementType;

// Debian's dlpack.h is older than the codes that are given as numbers.
constexpr DtypeInfo kDtypes[] = {
    {BERTH_FLOAT32, kF32, "float32", kDLFloat},
    {BERTH_FLOAT64, kF64, "float64", kDLFloat},
    {BERTH_FLOAT16, kF16, "float16", kDLFloat},
    {BERTH_BFLOAT16, kBF16, "bfloat16", kDLBfloat},
    {BERTH_INT8, kI8, "int8", kDLInt},
    {BERTH_INT16, kI16, "int16", kDLInt},
    {BERTH_INT32, kI32, "int32", kDLInt},
    {BERTH_INT64, kI64, "int64", kDLInt},
    {BERTH_UINT8, kU8, "uint8", kDLUInt},
    {BERTH_UINT16, kU16, "uint16", kDLUInt},
    {BERTH_UINT32, kU32, "uint32", kDLUInt},
    {BERTH_UINT64, kU64, "uint64", kDLUInt},
    {BERTH_COMPLEX64, kC64, "complex64", kDLComplex},
    {BERTH_COMPLEX128, kC128, "complex128", kDLComplex},
    {BERTH_BOOL, kBool, "bool", 6},
    {BERTH_FLOAT8_E3M4, kF8E3M4, "float8_e3m4", 7},
    {BERTH_FLOAT8_E4M3, kF8E4M3, "float8_e4m3", 8},
    {BERTH_FLOAT8_E4M3B11FNUZ, kF8E4M3B11FNUZ, "float8_e4m3b11fnuz", 9},
    {BERTH_FLOAT8_E4M3FN, kF8E4M3FN, "float8_e4m3fn", 10},
    {BERTH_FLOAT8_E4M3FNUZ, kF8E4M3FNUZ, "float8_e4m3fnuz", 11},
    {BERTH_FLOAT8_E5M2, kF8E5M2, "float8_e5m2", 12},
    {BERTH_FLOAT8_E5M2FNUZ, kF8E5M2FNUZ, "float8_e5m2fnuz", 13},
    {BERTH_FLOAT8_E8M0FNU, kF8E8M0FNU, "float8_e8m0fnu", 14},
    {BERTH_FLOAT6_E2M3FN, kF6E2M3FN, "float6_e2m3fn"},
    {BERTH_FLOAT6_E3M2FN, kF6E3M2FN, "float6_e3m2fn"},
    {BERTH_FLOAT4_E2M1FN, kF4E2M1FN, "float4_e2m1fn"},
    {BERTH_INT2, kI2, "int2"},
    {BERTH_INT4, kI4, "int4"},
    {BERTH_UINT2, kU2, "uint2"},
    {BERTH_UINT4, kU4, "uint4"},
};
static_assert(std::size(kDtypes) == kElementTypeCount);

const DtypeInfo* Find(int64_t dtype) {
  const auto* info = std::ranges::find(kDtypes, dtype, &DtypeInfo::dtype);
  return info == std::end(kDtypes) ? nullptr : info;
}

}  // namespace

std::span<const DtypeInfo> Dtypes() { return kDtypes; }

const DtypeInfo& DtypeOf(ElementType element) { return *std::ranges::find(kDtypes, element, &DtypeInfo::element); }

ElementType ElementOf(int64_t dtype) {
  if (const DtypeInfo* info = Find(dtype)) return info->element;
  throw InvalidArgument("{} is not a berth_dtype", dtype).WithAdvice("Pass a constant such as BERTH_FLOAT32.");
}

}  // namespace berth::c

const char* berth_dtype_name(berth_dtype dtype) {
  const berth::c::DtypeInfo* info = berth::c::Find(dtype);
  return info == nullptr ? nullptr : info->name;
}

size_t berth_dtype_size(berth_dtype dtype) {
  const berth::c::DtypeInfo* info = berth::c::Find(dtype);
  return info == nullptr ? 0 : berth::ByteWidth(info->element);
}

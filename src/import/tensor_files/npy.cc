#include "import/tensor_files/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/math.h"
#include "base/strided_copy.h"
#include "import/tensor_files/little_endian.h"
#include "import/tensor_files/npy_header.h"

namespace berth {
namespace {

using enum ElementType;

struct NumpyType {
  std::string_view code;  // A descriptor without its byte order.
  ElementType element;
  std::string_view name;  // Empty for bare bytes.
};

// The last row is how ml_dtypes describes float8_e5m2, although NumPy has no float of one byte.
constexpr std::array<NumpyType, 17> kNumpyTypes = {{
    {"b1", kBool, "bool"},
    {"i1", kI8, "int8"},
    {"i2", kI16, "int16"},
    {"i4", kI32, "int32"},
    {"i8", kI64, "int64"},
    {"u1", kU8, "uint8"},
    {"u2", kU16, "uint16"},
    {"u4", kU32, "uint32"},
    {"u8", kU64, "uint64"},
    {"f2", kF16, "float16"},
    {"f4", kF32, "float32"},
    {"f8", kF64, "float64"},
    {"c8", kC64, "complex64"},
    {"c16", kC128, "complex128"},
    {"V1", kU8, ""},
    {"V2", kU16, ""},
    {"f1", kF8E5M2, ""},
}};

const NumpyType* FindNamedType(ElementType element) {
  const auto* row = std::ranges::find(kNumpyTypes, element, &NumpyType::element);
  return row != kNumpyTypes.end() && !row->name.empty() ? row : nullptr;
}

const NumpyType& TypeOfDescriptor(std::string_view descriptor) {
  const std::string_view code = descriptor.substr(descriptor.find_first_of("<>|=") == 0 ? 1 : 0);
  const auto* row = std::ranges::find(kNumpyTypes, code, &NumpyType::code);
  if (row == kNumpyTypes.end()) {
    throw InvalidArgument("the array has NumPy's type {:?}, which no tensor can have", descriptor)
        .WithAdvice("Save an array of numbers, such as np.asarray(x, dtype=np.float32).");
  }
  return *row;
}

// Splits `count` bytes off the front of `rest`.
std::string_view Take(std::string_view& rest, uint64_t count) {
  if (count > rest.size()) throw DataLoss("the file ends within its header");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

// Versions 2 and 3 allow a longer header than version 1, and are otherwise the same for arrays of numbers.
std::string_view TakeHeaderText(std::string_view& rest) {
  if (Take(rest, kNpyMagic.size()) != kNpyMagic) throw DataLoss("the file does not start as a .npy file does");
  const auto version = static_cast<uint8_t>(Take(rest, 2).front());
  if (version < 1 || version > 3) {
    throw Unimplemented("the file has version {} of the .npy format, and Berth reads 1 to 3", version)
        .WithAdvice("Save the array again with numpy.save.");
  }
  return Take(rest, DecodeLittleEndian(Take(rest, version == 1 ? 2 : 4)));
}

SharedBytes ToRowMajor(const Type& type, const SharedBytes& column_major) {
  const int element_size = ByteWidth(type.element());
  Dims strides;
  int64_t stride = element_size;
  for (const int64_t dim : type.dims()) {
    strides.push_back(stride);
    stride *= dim;
  }
  const NewBytes row_major(column_major.view.size());
  CopyToDense({.data = column_major.view.data(), .element_size = element_size, .dims = type.dims(), .strides = strides},
              row_major.view().data());
  return row_major.Share();
}

SharedBytes ToLittleEndian(const Type& type, const SharedBytes& big_endian) {
  const size_t width = ByteWidth(PartType(type.element()));
  const NewBytes little_endian(big_endian.view.size());
  for (size_t offset = 0; offset < big_endian.view.size(); offset += width) {
    std::ranges::reverse_copy(big_endian.view.subspan(offset, width), &little_endian.view()[offset]);
  }
  return little_endian.Share();
}

}  // namespace

HostTensor ReadNpy(const SharedBytes& file, bool is_on_device) {
  std::string_view rest = AsText(file.view);
  const NpyHeader header = ParseNpyHeader(TakeHeaderText(rest));
  const NumpyType& numpy_type = TypeOfDescriptor(header.descriptor);
  const Type type(numpy_type.element, header.dims);
  if (std::cmp_less(rest.size(), type.byte_size())) {
    throw DataLoss("the file is truncated: {} needs {} bytes, and {} are there", type, type.byte_size(), rest.size());
  }
  if (!is_on_device && std::cmp_greater(rest.size(), type.byte_size())) {
    throw DataLoss("{} needs {} bytes, and the file has {} more", type, type.byte_size(),
                   rest.size() - type.byte_size())
        .WithAdvice("Save each array in a file of its own, and copy files in binary mode.");
  }

  SharedBytes bytes = file.Slice(file.view.size() - rest.size(), type.byte_size());
  if (header.is_column_major) bytes = ToRowMajor(type, bytes);
  if (header.descriptor.starts_with('>')) bytes = ToLittleEndian(type, bytes);
  return {.type = type, .bytes = std::move(bytes), .is_untyped = numpy_type.code.starts_with('V')};
}

std::string NpyPreamble(const Type& type) {
  const NumpyType* named = FindNamedType(type.element());
  const std::string descriptor =
      named != nullptr ? fmt::format("<{}", named->code) : fmt::format("|V{}", ByteWidth(type.element()));
  std::string text = FormatNpyHeader({.descriptor = descriptor, .dims = type.dims()});

  // The format pads the header with spaces and a newline, so that the elements are aligned.
  constexpr int64_t kAlignment = 64;
  constexpr int64_t kLengthSize = 2;
  const std::string start = std::string(kNpyMagic) + '\1' + '\0';
  const int64_t text_offset = std::ssize(start) + kLengthSize;
  text.resize(RoundUp(text_offset + std::ssize(text) + 1, kAlignment) - text_offset, ' ');
  text.back() = '\n';
  return start + EncodeLittleEndian(text.size(), kLengthSize) + text;
}

std::optional<std::string_view> NumpyName(ElementType element) {
  const NumpyType* named = FindNamedType(element);
  if (named == nullptr) return std::nullopt;
  return named->name;
}

}  // namespace berth

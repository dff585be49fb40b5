#include "import/tensor_files/safetensors.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/math.h"
#include "import/tensor_files/little_endian.h"

namespace berth {
namespace {

using enum ElementType;
using nlohmann::json;

constexpr size_t kLengthSize = 8;

struct TypeName {
  std::string_view name;
  ElementType element;
};

// clang-format off
constexpr std::array<TypeName, 19> kTypeNames = {{
    {"BOOL", kBool},
    {"I8", kI8}, {"I16", kI16}, {"I32", kI32}, {"I64", kI64},
    {"U8", kU8}, {"U16", kU16}, {"U32", kU32}, {"U64", kU64},
    {"F8_E4M3", kF8E4M3FN}, {"F8_E4M3FNUZ", kF8E4M3FNUZ}, {"F8_E5M2", kF8E5M2}, {"F8_E5M2FNUZ", kF8E5M2FNUZ},
    {"F8_E8M0", kF8E8M0FNU},
    {"BF16", kBF16}, {"F16", kF16}, {"F32", kF32}, {"F64", kF64},
    {"C64", kC64},
}};
// clang-format on

ElementType ElementNamed(const std::string& name) {
  const auto* row = std::ranges::find(kTypeNames, name, &TypeName::name);
  if (row == kTypeNames.end()) {
    throw Unimplemented("Berth does not read the safetensors type {:?}", name)
        .WithAdvice("Save this tensor in a .npy or .npz file, or with a type of at least 8 bits.");
  }
  return row->element;
}

std::string_view NameOf(ElementType element) {
  const auto* row = std::ranges::find(kTypeNames, element, &TypeName::element);
  if (row == kTypeNames.end()) {
    throw Unimplemented("a .safetensors file cannot hold elements of type {}", element)
        .WithAdvice("Write a .npz file instead.");
  }
  return row->name;
}

Dims ReadCounts(const json& entry, const char* key) {
  Dims counts;
  for (const json& count : entry.at(key).get_ref<const json::array_t&>()) {
    if (!count.is_number_unsigned() || count.get<int64_t>() < 0) throw DataLoss("{} must hold whole numbers", key);
    counts.push_back(count.get<int64_t>());
  }
  return counts;
}

HostTensor ReadTensor(const std::string& name, const json& entry, const SharedBytes& elements) try {
  const Type type(ElementNamed(entry.at("dtype").get<std::string>()), ReadCounts(entry, "shape"));
  const Dims offsets = ReadCounts(entry, "data_offsets");
  if (offsets.size() != 2 || offsets[1] - offsets[0] != type.byte_size()) {
    throw DataLoss("{} needs {} bytes, and its data_offsets are {}", type, type.byte_size(), ToString(offsets));
  }
  if (std::cmp_greater(offsets[1], elements.view.size())) {
    throw DataLoss("the file is truncated: the tensor ends at byte {} of the data, and {} are there", offsets[1],
                   elements.view.size());
  }
  return {.name = name, .type = type, .bytes = elements.Slice(offsets[0], type.byte_size())};
} catch (const Error& error) {
  throw error.WithContext(name);
}

}  // namespace

bool LooksLikeSafetensors(std::span<const std::byte> file) {
  return file.size() > kLengthSize && AsText(file)[kLengthSize] == '{';
}

std::vector<HostTensor> ReadSafetensors(const SharedBytes& file, bool is_on_device) try {
  const std::string_view text = AsText(file.view);
  const uint64_t index_size = DecodeLittleEndian(text.substr(0, kLengthSize));
  if (text.size() < kLengthSize || index_size > text.size() - kLengthSize) {
    throw DataLoss("the file ends within its index of {} bytes", index_size);
  }
  const json index = json::parse(text.substr(kLengthSize, index_size));
  const size_t elements_offset = kLengthSize + index_size;
  const SharedBytes elements = file.Slice(elements_offset, text.size() - elements_offset);

  std::vector<HostTensor> tensors;
  size_t indexed_size = 0;
  for (const auto& [name, entry] : index.get_ref<const json::object_t&>()) {
    if (name == "__metadata__") continue;
    tensors.push_back(ReadTensor(name, entry, elements));
    indexed_size += tensors.back().bytes.view.size();
  }
  // The format has no checksum, but it forbids gaps, so this catches a transfer that added or dropped bytes.
  if (!is_on_device && indexed_size != elements.view.size()) {
    throw DataLoss("the index describes {} bytes of data, and {} are there", indexed_size, elements.view.size());
  }
  return tensors;
} catch (const json::exception& error) {
  throw DataLoss("the safetensors index is damaged: {}", error.what());
}

void WriteSafetensors(std::span<const HostTensor> tensors, AtomicFileWriter& writer) {
  // The format forbids padding between tensors, so the widest elements go first to keep each tensor aligned.
  std::vector<HostTensor> sorted(tensors.begin(), tensors.end());
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const HostTensor& tensor) { return ByteWidth(tensor.type.element()); });
  json index = json::object();
  size_t offset = 0;
  for (const HostTensor& tensor : sorted) {
    const size_t end = offset + tensor.bytes.view.size();
    index[tensor.name] = {
        {"dtype", NameOf(tensor.type.element())}, {"shape", tensor.type.dims()}, {"data_offsets", {offset, end}}};
    offset = end;
  }

  constexpr int64_t kAlignment = 64;
  std::string text = index.dump(-1, ' ', false, json::error_handler_t::replace);
  text.resize(RoundUp(static_cast<int64_t>(kLengthSize + text.size()), kAlignment) - kLengthSize, ' ');
  writer.Write(EncodeLittleEndian(text.size(), kLengthSize) + text);
  for (const HostTensor& tensor : sorted) writer.Write(tensor.bytes.view);
}

}  // namespace berth

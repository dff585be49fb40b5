#include "import/tensorflow/files/tensor_proto.h"

#include <algorithm>

#include "base/error.h"
#include "base/protobuf.h"
#include "import/tensor_files/little_endian.h"

namespace berth::tensorflow {
namespace {

using namespace protobuf;
using enum ElementType;

enum ShapeField { kDimension = 2, kUnknownRank = 3 };
enum DimensionField { kSize = 1 };
enum TensorField {
  kDataType = 1,
  kShape = 2,
  kContent = 4,
  kFloats = 5,
  kDoubles = 6,
  kSmallIntegers = 7,
  kStrings = 8,
  kComplexFloats = 9,
  kLongs = 10,
  kBools = 11,
  kComplexDoubles = 12,
  kHalves = 13,
  kUnsignedInts = 16,
  kUnsignedLongs = 17,
};

struct NumericRow {
  int64_t number;
  ElementType element;
  TensorField list;  // Where a tensor that has no content lists its elements.
};
constexpr NumericRow kNumericTypes[] = {
    {1, kF32, kFloats},        {2, kF64, kDoubles},       {3, kI32, kSmallIntegers},  {4, kU8, kSmallIntegers},
    {5, kI16, kSmallIntegers}, {6, kI8, kSmallIntegers},  {8, kC64, kComplexFloats},  {9, kI64, kLongs},
    {10, kBool, kBools},       {14, kBF16, kHalves},      {17, kU16, kSmallIntegers}, {18, kC128, kComplexDoubles},
    {19, kF16, kHalves},       {22, kU32, kUnsignedInts}, {23, kU64, kUnsignedLongs},
};
// The type of a reference to a TensorFlow 1 variable is this much more than the variable's own.
constexpr int64_t kReferenceOffset = 100;

// Strings are held one by one, so a few bytes must not be able to stand for billions of them.
constexpr int64_t kMaxRepeatedStrings = 1 << 20;

const NumericRow& RowOf(ElementType element) {
  const auto* row = std::ranges::find(kNumericTypes, element, &NumericRow::element);
  if (row == std::end(kNumericTypes)) throw Unimplemented("TensorFlow has no type {}", element);
  return *row;
}

std::string EncodeHead(int64_t data_type, const Dims& dims) {
  std::string shape;
  for (const int64_t size : dims) shape += BytesField(kDimension, NumberField(kSize, size));
  return NumberField(kDataType, data_type) + BytesField(kShape, shape);
}

}  // namespace

std::optional<ElementType> NumericType(DataType type) {
  const int64_t number = static_cast<int64_t>(type) % kReferenceOffset;
  const auto* row = std::ranges::find(kNumericTypes, number, &NumericRow::number);
  return row == std::end(kNumericTypes) ? std::nullopt : std::optional(row->element);
}

ElementType ElementTypeOf(DataType type) {
  if (const std::optional<ElementType> element = NumericType(type)) return *element;
  throw Unimplemented("tensors of type {} are not supported", NameOf(type))
      .WithAdvice("Export the part of the model that works on numbers.");
}

std::string NameOf(DataType type) {
  if (const std::optional<ElementType> element = NumericType(type)) return std::string(Name(*element));
  if (type == DataType::kString) return "string";
  if (type == DataType::kResource) return "resource";
  return type == DataType::kVariant ? "variant" : fmt::format("number {}", static_cast<int64_t>(type));
}

PartialShape ReadShape(std::string_view message) {
  Dims dims;
  while (!message.empty()) {
    const Field field = TakeField(message);
    if (field.number == kUnknownRank && field.AsNumber() != 0) return std::nullopt;
    if (field.number == kDimension) dims.push_back(std::max(FindNumber(field.bytes, kSize).value_or(0), kUnknownDim));
  }
  return dims;
}

Dims ReadStaticShape(std::string_view message) {
  PartialShape shape = ReadShape(message);
  if (!shape || !Type(kBool, *shape).is_static()) throw DataLoss("a stored tensor has an unknown shape");
  return std::move(*shape);
}

TensorProto::TensorProto(std::string_view message)
    : message_(message),
      data_type_(DataType{FindNumber(message, kDataType).value_or(0)}),
      dims_(ReadStaticShape(FindField(message, kShape))) {}

std::string_view TensorProto::content() const { return FindField(message_, kContent); }

std::string TensorProto::ListedElements(ElementType element) const {
  const TensorField list = RowOf(element).list;
  std::string bytes;
  if (PartType(element) == kF32 || PartType(element) == kF64) {
    for (const std::string_view packed : FindFields(message_, list)) bytes += packed;
  } else {
    for (const int64_t number : FindNumbers(message_, list)) bytes += EncodeLittleEndian(number, ByteWidth(element));
  }
  return bytes;
}

// A list that is too short stands for one whose last element repeats, and an empty one for zeros.
Literal TensorProto::ToLiteral() const {
  const Type type(ElementTypeOf(data_type_), dims_);
  const size_t width = ByteWidth(type.element());
  const bool is_listed = content().empty();
  const std::string given = is_listed ? ListedElements(type.element()) : std::string(content());
  if (given.size() % width != 0 || (!is_listed && given.size() != type.byte_size())) {
    throw DataLoss("a constant of type {} holds {} bytes", type, given.size());
  }
  std::vector<std::byte> bytes(given.size() <= width ? width : type.byte_size());
  std::copy_n(reinterpret_cast<const std::byte*>(given.data()), std::min(given.size(), bytes.size()), bytes.begin());
  for (size_t i = std::max(given.size(), width); i < bytes.size(); ++i) bytes[i] = bytes[i - width];
  return {type, std::move(bytes)};
}

std::vector<std::string> TensorProto::ToStrings() const {
  const std::vector<std::string_view> listed = FindFields(message_, kStrings);
  if (Product(dims_) > std::ssize(listed) + kMaxRepeatedStrings) {
    throw ResourceExhausted("a constant repeats a string more than {} times", kMaxRepeatedStrings);
  }
  std::vector<std::string> strings(listed.begin(), listed.end());
  strings.resize(Product(dims_), std::string(listed.empty() ? "" : listed.back()));
  return strings;
}

std::string EncodeTensor(const Type& type, std::string_view content) {
  return EncodeHead(RowOf(type.element()).number, type.dims()) + BytesField(kContent, content);
}

std::string EncodeStrings(const Dims& dims, const std::vector<std::string>& strings) {
  std::string message = EncodeHead(static_cast<int64_t>(DataType::kString), dims);
  for (const std::string& text : strings) message += BytesField(kStrings, text);
  return message;
}

}  // namespace berth::tensorflow

#include "ir/verify/checks.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth::verify {
namespace {

bool SizesAgree(int64_t a, int64_t b) { return a == b || a == kUnknownDim || b == kUnknownDim; }
bool ShapesAgree(const Dims& a, const Dims& b) { return std::ranges::equal(a, b, SizesAgree); }

std::string ShapeToString(const Dims& shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size == kUnknownDim ? "?" : std::to_string(size));
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

unsigned KindsOf(const Type& type) {
  return type.quantization() != nullptr ? unsigned{kFloats} : 1U << static_cast<int>(Info(type.element()).kind);
}

bool ElementsAgree(const Type& a, const Type& b) {
  if (a.element() != b.element() || KindsOf(a) != KindsOf(b)) return false;
  return a.quantization() == nullptr || a.quantization()->expressed == b.quantization()->expressed;
}

bool TypesAgree(const Type& a, const Type& b) {
  if (a.kind() != b.kind() || !ElementsAgree(a, b) || !ShapesAgree(a.dims(), b.dims())) return false;
  if (a.quantization() != nullptr && *a.quantization() != *b.quantization()) return false;
  return std::ranges::equal(a.members(), b.members(), TypesAgree);
}

bool IsPromotable(const Type& from, const Type& to) {
  const bool are_integers = (KindsOf(from) & kIntegers) != 0 && (KindsOf(to) & kIntegers) != 0;
  return (are_integers || KindsOf(from) == KindsOf(to)) && BitWidth(from.element()) <= BitWidth(to.element()) &&
         (from.quantization() == nullptr) == (to.quantization() == nullptr);
}

void RequireSizeInRange(std::string_view name, int64_t value, int64_t least) {
  if (value < least) throw InvalidArgument("{} must be at least {}, got {}", name, least, value);
  if (value > kMaxSize) throw InvalidArgument("{} must be at most 2^52, got {}", name, value);
}

}  // namespace

const Attribute::List& ListAttribute(const Attributes& attributes, std::string_view name) {
  const Attribute* attribute = attributes.Find(name);
  const auto* list = attribute == nullptr ? nullptr : attribute->As<Attribute::List>();
  if (list == nullptr) throw InvalidArgument("the attribute '{}' must be a list", name);
  return *list;
}

void RequireCount(std::string_view what, size_t count, size_t expected) {
  if (count != expected) throw InvalidArgument("the number of {} must be {}, got {}", what, expected, count);
}

void RequireAtLeast(std::string_view what, int64_t value, int64_t least) {
  if (value < least) throw InvalidArgument("{} must be at least {}, got {}", what, least, value);
}

void RequireTensor(std::string_view what, const Type& type) {
  if (!type.is_tensor()) throw InvalidArgument("{} must be a tensor, got {}", what, type);
}

void RequireKind(std::string_view what, const Type& type, unsigned kinds) {
  if (type.is_tensor() && (KindsOf(type) & kinds) != 0) return;
  constexpr std::string_view kNames[] = {"booleans", "signed integers", "unsigned integers", "floats",
                                         "complex numbers"};
  std::vector<std::string_view> allowed;
  for (size_t i = 0; i < std::size(kNames); ++i) {
    if ((kinds & (1U << i)) != 0) allowed.push_back(kNames[i]);
  }
  throw InvalidArgument("{} must hold {}, got {}", what, fmt::join(allowed, " or "), type);
}

void RequireRank(std::string_view what, const Type& type, size_t rank) {
  RequireTensor(what, type);
  if (type.dims().size() != rank) throw InvalidArgument("{} must have rank {}, got {}", what, rank, type);
}

void RequireShape(std::string_view what, const Type& type, const Dims& shape) {
  RequireTensor(what, type);
  if (!ShapesAgree(type.dims(), shape)) {
    throw InvalidArgument("{} must have the shape {}, got {}", what, ShapeToString(shape), type);
  }
}

void RequireElement(std::string_view what, const Type& type, ElementType element) {
  if (type.element() != element || type.quantization() != nullptr) {
    throw InvalidArgument("{} must have elements of type {}, got {}", what, element, type);
  }
}

void RequireElementOf(std::string_view what, const Type& type, const Type& other) {
  if (!ElementsAgree(type, other))
    throw InvalidArgument("{} must have the element type of {}, got {}", what, other, type);
}

void RequireShapeAndElementOf(std::string_view what, const Type& type, const Dims& shape, const Type& other) {
  RequireShape(what, type, shape);
  RequireElementOf(what, type, other);
}

void RequireScalar(std::string_view what, const Type& type, ElementType element) {
  RequireRank(what, type, 0);
  RequireElement(what, type, element);
}

void RequireIndexVector(std::string_view what, const Type& type, int64_t length) {
  RequireKind(what, type, kIntegers);
  RequireShape(what, type, {length});
}

void RequireSameType(std::string_view what, const Type& type, const Type& expected) {
  if (!TypesAgree(type, expected)) throw InvalidArgument("{} must be of type {}, got {}", what, expected, type);
}

void RequireSameTypes(std::string_view what, std::span<Value* const> values, std::span<Value* const> expected) {
  RequireCount(what, values.size(), expected.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if (TypesAgree(values[i]->type, expected[i]->type)) continue;
    throw InvalidArgument("number {} of the {} must be of type {}, got {}", i, what, expected[i]->type,
                          values[i]->type);
  }
}

int64_t CommonSize(std::string_view what, int64_t a, int64_t b) {
  if (!SizesAgree(a, b)) throw InvalidArgument("{} must match, got {} and {}", what, a, b);
  return a == kUnknownDim ? b : a;
}

Dims CommonShape(std::string_view what, std::span<Value* const> values) {
  Dims shape = values[0]->type.dims();
  for (const Value* value : values.subspan(1)) {
    const Dims& other = value->type.dims();
    if (!ShapesAgree(shape, other)) {
      throw InvalidArgument("{} must have one shape, got {} and {}", what, ShapeToString(shape), ShapeToString(other));
    }
    for (size_t i = 0; i < shape.size(); ++i) shape[i] = CommonSize(what, shape[i], other[i]);
  }
  return shape;
}

void RequireMultiple(std::string_view what, int64_t size, int64_t divisor) {
  if (size == kUnknownDim || divisor == kUnknownDim || size == 0) return;
  if (divisor == 0 || size % divisor != 0) {
    throw InvalidArgument("{} must be a multiple of {}, got {}", what, divisor, size);
  }
}

void RequireAtMost(std::string_view what, int64_t size, int64_t most) {
  if (most != kUnknownDim && size > most) throw InvalidArgument("{} must be at most {}, got {}", what, most, size);
}

int64_t DilatedSize(int64_t size, int64_t dilation, int64_t padding) {
  if (size > 1 && dilation > kMaxSize / (size - 1)) {
    throw InvalidArgument("a size of {} with a dilation of {} exceeds 2^52", size, dilation);
  }
  return (size == 0 ? 0 : (size - 1) * dilation + 1) + padding;
}

void RequireDimension(std::string_view what, int64_t dimension, int64_t rank) {
  if (dimension < 0 || dimension >= rank) throw InvalidArgument("{} must be in [0, {}), got {}", what, rank, dimension);
}

void RequireDimensions(std::string_view what, const Dims& dimensions, int64_t rank) {
  absl::InlinedVector<bool, 16> is_seen(rank);
  for (const int64_t dimension : dimensions) {
    if (dimension < 0 || dimension >= rank || std::exchange(is_seen[dimension], true)) {
      throw InvalidArgument("{} must be distinct and in [0, {}), got {}", what, rank, ToString(dimensions));
    }
  }
}

Dims Concatenated(const Dims& first, const Dims& second) {
  Dims both = first;
  both.insert(both.end(), second.begin(), second.end());
  return both;
}

Dims SizesAt(const Dims& shape, const Dims& dimensions) {
  Dims sizes;
  for (const int64_t dimension : dimensions) sizes.push_back(shape[dimension]);
  return sizes;
}

Dims SizesExcept(const Dims& shape, const Dims& dimensions) {
  Dims sizes;
  for (int64_t i = 0; i < std::ssize(shape); ++i) {
    if (std::ranges::count(dimensions, i) == 0) sizes.push_back(shape[i]);
  }
  return sizes;
}

int64_t SizeAttribute(const Op& op, std::string_view name, int64_t least) {
  const int64_t value = op.attributes.Int(name);
  RequireSizeInRange(name, value, least);
  return value;
}

const Dims& SizesAttribute(const Op& op, std::string_view name, size_t length, int64_t least) {
  const Dims& values = op.attributes.Ints(name);
  if (values.size() != length) throw InvalidArgument("{} must have {} entries, got {}", name, length, ToString(values));
  for (const int64_t value : values) RequireSizeInRange(name, value, least);
  return values;
}

int64_t DimensionAttribute(const Op& op, std::string_view name, int64_t rank) {
  const int64_t dimension = op.attributes.Int(name);
  RequireDimension(name, dimension, rank);
  return dimension;
}

const Dims& DimensionsAttribute(const Op& op, std::string_view name, int64_t rank) {
  const Dims& dimensions = op.attributes.Ints(name);
  RequireDimensions(name, dimensions, rank);
  return dimensions;
}

const std::string& EnumAttribute(const Op& op, std::string_view name, std::initializer_list<std::string_view> values) {
  const std::string& value = op.attributes.String(name);
  if (std::ranges::count(values, value) == 0) {
    throw InvalidArgument("{} must be one of {}, got '{}'", name, fmt::join(values, ", "), value);
  }
  return value;
}

int64_t WindowCount(int64_t input_size, const Window& window) {
  if (input_size == kUnknownDim || window.size == kUnknownDim) return kUnknownDim;
  const int64_t padded = DilatedSize(input_size, window.input_dilation, window.padding);
  const int64_t reach = DilatedSize(window.size, window.dilation, 0);
  return padded <= 0 || reach > padded ? 0 : (padded - reach) / window.stride + 1;
}

void RequireReducer(const Region& region, std::span<Value* const> inputs) {
  const size_t count = inputs.size();
  RequireCount("the reducer's arguments", region.arguments.size(), 2 * count);
  RequireCount("the reducer's results", region.results.size(), count);
  for (size_t i = 0; i < count; ++i) {
    const Type& accumulator = region.results[i]->type;
    RequireRank("the reducer's result", accumulator, 0);
    RequireShapeAndElementOf("the reducer's argument", region.arguments[i]->type, {}, accumulator);
    RequireShapeAndElementOf("the reducer's argument", region.arguments[count + i]->type, {}, accumulator);
    if (!IsPromotable(inputs[i]->type, accumulator)) {
      throw InvalidArgument("the reducer must work on the elements of {} or wider ones of their kind, got {}",
                            inputs[i]->type, accumulator);
    }
  }
}

void RequirePredicate(std::string_view what, const Region& region) {
  if (region.results.size() != 1 || region.results[0]->type != Type(ElementType::kBool, {})) {
    throw InvalidArgument("{} must return one tensor<i1>, got ({})", what, fmt::join(TypesOf(region.results), ", "));
  }
}

}  // namespace berth::verify

#include "ir/type.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace berth {
namespace {

// Far beyond any machine's memory, and small enough that offsets and sums of sizes cannot overflow.
constexpr int64_t kMaxElements = int64_t{1} << 52;

void CheckDims(const Dims& dims) {
  int64_t count = 1;
  for (const int64_t dim : dims) {
    if (dim < 0 && dim != kUnknownDim) throw InvalidArgument("the shape {} has a negative size", ToString(dims));
    if (__builtin_mul_overflow(count, std::max<int64_t>(dim, 1), &count) || count > kMaxElements) {
      throw ResourceExhausted("a tensor of shape {} has more than 2^52 elements", ToString(dims));
    }
  }
}

std::string QuantizedElementToString(ElementType storage, const Quantization& quantization) {
  std::vector<std::string> parameters;
  for (size_t i = 0; i < quantization.scales.size(); ++i) {
    parameters.push_back(fmt::format("{:.17e}:{}", quantization.scales[i], quantization.zero_points[i]));
  }
  const std::string head =
      fmt::format("!quant.uniform<{}{}<{}:{}>:{}", IsSigned(storage) ? 'i' : 'u', BitWidth(storage),
                  quantization.storage_min, quantization.storage_max, quantization.expressed);
  if (!quantization.axis) return fmt::format("{}, {}>", head, fmt::join(parameters, ", "));
  return fmt::format("{}:{}, {{{}}}>", head, *quantization.axis, fmt::join(parameters, ", "));
}

}  // namespace

int64_t Product(std::span<const int64_t> dims) {
  int64_t product = 1;
  for (const int64_t dim : dims) product *= dim;
  return product;
}

Dims RowMajorStrides(std::span<const int64_t> dims) {
  Dims strides(dims.size());
  int64_t stride = 1;
  for (size_t i = dims.size(); i-- > 0;) {
    strides[i] = stride;
    stride *= dims[i];
  }
  return strides;
}

std::string ToString(std::span<const int64_t> dims) { return fmt::format("[{}]", fmt::join(dims, ", ")); }

struct Type::Detail {
  std::optional<Quantization> quantization;
  std::vector<Type> members;

  bool operator==(const Detail&) const = default;
};

Type::Type(ElementType element, Dims dims) : element_(element), dims_(std::move(dims)) { CheckDims(dims_); }

Type Type::Token() {
  Type type(ElementType::kBool, {});
  type.kind_ = Kind::kToken;
  return type;
}

Type Type::Tuple(std::vector<Type> members) {
  Type type;
  type.kind_ = Kind::kTuple;
  type.detail_ = std::make_shared<Detail>(Detail{.members = std::move(members)});
  return type;
}

Type Type::Quantized(ElementType storage, Dims dims, Quantization quantization) {
  Type type(storage, std::move(dims));
  type.detail_ = std::make_shared<Detail>(Detail{.quantization = std::move(quantization)});
  return type;
}

const Quantization* Type::quantization() const {
  return detail_ && detail_->quantization ? &*detail_->quantization : nullptr;
}

std::span<const Type> Type::members() const { return detail_ ? detail_->members : std::span<const Type>(); }

bool Type::is_static() const {
  return std::ranges::count(dims_, kUnknownDim) == 0 && std::ranges::all_of(members(), &Type::is_static);
}

Type Type::WithDims(Dims dims) const {
  Type type(element_, std::move(dims));
  type.detail_ = detail_;
  return type;
}

std::string Type::ToString() const {
  if (kind_ == Kind::kToken) return "!stablehlo.token";
  if (kind_ == Kind::kTuple) return fmt::format("tuple<{}>", fmt::join(members(), ", "));
  std::string text = "tensor<";
  for (const int64_t dim : dims_) text += dim == kUnknownDim ? "?x" : fmt::format("{}x", dim);
  text += quantization() != nullptr ? QuantizedElementToString(element_, *quantization()) : std::string(Name(element_));
  return text + ">";
}

bool Type::operator==(const Type& other) const {
  if (kind_ != other.kind_ || element_ != other.element_ || dims_ != other.dims_) return false;
  return detail_ && other.detail_ ? *detail_ == *other.detail_ : detail_ == other.detail_;
}

}  // namespace berth

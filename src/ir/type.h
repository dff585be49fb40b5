// The types of the IR's values.
#pragma once

#include <absl/container/inlined_vector.h>
#include <fmt/core.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/element_type.h"

namespace berth {

// A short list of integers: a shape, a list of dimension numbers, strides.
using Dims = absl::InlinedVector<int64_t, 6>;

// A dimension whose size is not known until the arguments arrive.
inline constexpr int64_t kUnknownDim = -1;

int64_t Product(std::span<const int64_t> dims);
// The strides, in elements, of a dense array whose last dimension is contiguous.
Dims RowMajorStrides(std::span<const int64_t> dims);

// An element stands for (stored - zero_point) * scale.
struct Quantization {
  ElementType expressed = ElementType::kF32;
  int64_t storage_min = 0;
  int64_t storage_max = 0;
  std::optional<int64_t> axis;  // With an axis there is one scale and zero point for each of its indices.
  std::vector<double> scales;
  std::vector<int64_t> zero_points;

  bool operator==(const Quantization&) const = default;
};

class Type {
 public:
  enum class Kind : uint8_t { kTensor, kToken, kTuple };

  Type() = default;
  // Throws if a size is negative, or if the tensor is too large for its bytes to be counted.
  Type(ElementType element, Dims dims);
  static Type Token();
  static Type Tuple(std::vector<Type> members);
  static Type Quantized(ElementType storage, Dims dims, Quantization quantization);

  Kind kind() const { return kind_; }
  bool is_tensor() const { return kind_ == Kind::kTensor; }

  // For a quantized tensor, the integer type that stores it.
  ElementType element() const { return element_; }
  const Dims& dims() const { return dims_; }
  int64_t dim(int64_t axis) const { return dims_[axis]; }
  int rank() const { return static_cast<int>(dims_.size()); }
  const Quantization* quantization() const;
  std::span<const Type> members() const;

  bool is_static() const;
  // Both need a static shape. A token has no elements.
  int64_t element_count() const { return is_tensor() ? Product(dims_) : 0; }
  int64_t byte_size() const { return element_count() * ByteWidth(element_); }

  Type WithDims(Dims dims) const;
  Type WithElement(ElementType element) const { return {element, dims_}; }

  // As StableHLO text spells it, such as "tensor<2x?xf32>".
  std::string ToString() const;
  bool operator==(const Type& other) const;

 private:
  struct Detail;

  Kind kind_ = Kind::kTensor;
  ElementType element_ = ElementType::kF32;
  Dims dims_;
  std::shared_ptr<const Detail> detail_;  // Null for all but quantized tensors and tuples.
};

// "[2, 3]".
std::string ToString(std::span<const int64_t> dims);

}  // namespace berth

template <>
struct fmt::formatter<berth::Type> {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static auto format(const berth::Type& type, fmt::format_context& context) {
    return fmt::format_to(context.out(), "{}", type.ToString());
  }
};

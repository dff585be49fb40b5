// TensorFlow's messages for types, shapes and tensors.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/literal.h"

namespace berth::tensorflow {

// TensorFlow's number for a type of element.
enum class DataType : int64_t { kFloat = 1, kInt32 = 3, kString = 7, kInt64 = 9, kResource = 20, kVariant = 21 };

// None for strings, and for the other types that a tensor of Berth's cannot hold.
std::optional<ElementType> NumericType(DataType type);
// Throws for those.
ElementType ElementTypeOf(DataType type);
std::string NameOf(DataType type);

// Sizes may be kUnknownDim. None if even the rank is unknown.
using PartialShape = std::optional<Dims>;
PartialShape ReadShape(std::string_view message);
// Throws unless every size is known.
Dims ReadStaticShape(std::string_view message);

class TensorProto {
 public:
  explicit TensorProto(std::string_view message);

  DataType data_type() const { return data_type_; }
  const Dims& dims() const { return dims_; }
  // The elements as memory holds them, or nothing if the message lists them in another way.
  std::string_view content() const;

  Literal ToLiteral() const;
  std::vector<std::string> ToStrings() const;

 private:
  std::string ListedElements(ElementType element) const;

  std::string_view message_;
  DataType data_type_;
  Dims dims_;
};

std::string EncodeTensor(const Type& type, std::string_view content);
std::string EncodeStrings(const Dims& dims, const std::vector<std::string>& strings);

}  // namespace berth::tensorflow

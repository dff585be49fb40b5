// Types and attributes that take more than decoding, and that text and bytecode must agree on.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "ir/attribute.h"

namespace berth {

// MLIR's raw form of a dense tensor: every element or one for all, and booleans as bytes or packed into bits.
Literal LiteralFromRawData(const Type& type, std::vector<std::byte> data);

// A number becomes a plain integer or float. The exception is a custom call's configuration, whose handler is told
// each number's type: there, a number that is not a bool, an i64 or an f64 becomes a tensor of rank 0.
enum class NumberTypes { kDrop, kKeep };
NumberTypes NumberTypesWithin(std::string_view attribute_name, NumberTypes outside);
Attribute NumberAttribute(Scalar number, NumberTypes types);
// Likewise, `array<...>` becomes Dims, or a tensor of rank 1 if it holds floats or its type is to be kept.
Attribute ArrayAttribute(ElementType element, std::vector<std::byte> bytes, NumberTypes types);

// The readers hold an element type, quantized or not, as a tensor of rank 0.
Type TensorOf(const Type& element, Dims dims);
Type ComplexOf(const Type& part);
Error UnrankedTensorError();

}  // namespace berth

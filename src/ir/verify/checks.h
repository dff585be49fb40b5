// What the rules for all ops are written with. Each Require function throws, saying what `what` should have been.
//
// An unknown size agrees with every size. A quantized type counts as a float, and agrees with any other that has the
// same storage and expressed types.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "base/error.h"
#include "ir/ir.h"

namespace berth::verify {

// A rule may rely on the counts and attributes that ops.def lists, and on tensors unless it takes any type.
struct Rule {
  OpKind kind;
  void (*check)(const Op& op);
  bool takes_any_type = false;
};
std::span<const Rule> ElementwiseRules();
std::span<const Rule> ShapeRules();
std::span<const Rule> IndexingRules();
std::span<const Rule> ReductionRules();
std::span<const Rule> AlgebraRules();
std::span<const Rule> ControlRules();
std::span<const Rule> CommunicationRules();

// Shardy's attributes refer to the module's meshes, so they are checked apart from the rules.
void CheckMesh(const Attribute& attribute);
void CheckSharding(const Module& module, const Attribute& sharding, const Type& type);
void CheckShardings(const Module& module, const Op& op);

inline const Type& Operand(const Op& op, size_t index) { return op.operands[index]->type; }
inline const Type& Result(const Op& op, size_t index) { return op.results[index]->type; }
const Attribute::List& ListAttribute(const Attributes& attributes, std::string_view name);

// Counts.
void RequireCount(std::string_view what, size_t count, size_t expected);
void RequireAtLeast(std::string_view what, int64_t value, int64_t least);

// Sets of element kinds.
enum Kinds : unsigned {
  kBools = 1 << static_cast<int>(ElementKind::kBool),
  kSignedIntegers = 1 << static_cast<int>(ElementKind::kSigned),
  kUnsignedIntegers = 1 << static_cast<int>(ElementKind::kUnsigned),
  kFloats = 1 << static_cast<int>(ElementKind::kFloat),
  kComplexes = 1 << static_cast<int>(ElementKind::kComplex),
  kIntegers = kSignedIntegers | kUnsignedIntegers,
  kInexact = kFloats | kComplexes,
  kNumbers = kIntegers | kInexact,
  kAllKinds = kBools | kNumbers,
};

// Types.
void RequireTensor(std::string_view what, const Type& type);
void RequireKind(std::string_view what, const Type& type, unsigned kinds);
void RequireRank(std::string_view what, const Type& type, size_t rank);
void RequireShape(std::string_view what, const Type& type, const Dims& shape);
void RequireElement(std::string_view what, const Type& type, ElementType element);
void RequireElementOf(std::string_view what, const Type& type, const Type& other);
// `shape`, with the elements of `other`.
void RequireShapeAndElementOf(std::string_view what, const Type& type, const Dims& shape, const Type& other);
void RequireScalar(std::string_view what, const Type& type, ElementType element);
// A vector of `length` integers.
void RequireIndexVector(std::string_view what, const Type& type, int64_t length);
// For values that are passed on unchanged: any kind of type, and quantized ones must be quantized alike.
void RequireSameType(std::string_view what, const Type& type, const Type& expected);
void RequireSameTypes(std::string_view what, std::span<Value* const> values, std::span<Value* const> expected);

// Sizes. The Common functions return the most that is known about what must agree.
int64_t CommonSize(std::string_view what, int64_t a, int64_t b);
Dims CommonShape(std::string_view what, std::span<Value* const> values);
void RequireMultiple(std::string_view what, int64_t size, int64_t divisor);
void RequireAtMost(std::string_view what, int64_t size, int64_t most);
// The size with `dilation - 1` elements between neighbours, and `padding` more in all. It may be negative.
int64_t DilatedSize(int64_t size, int64_t dilation, int64_t padding);

// Dimension numbers: in range, and none twice.
void RequireDimension(std::string_view what, int64_t dimension, int64_t rank);
void RequireDimensions(std::string_view what, const Dims& dimensions, int64_t rank);
Dims Concatenated(const Dims& first, const Dims& second);
Dims SizesAt(const Dims& shape, const Dims& dimensions);
Dims SizesExcept(const Dims& shape, const Dims& dimensions);

// Attributes, returned once checked. Sizes, offsets and strides are limited so that their sums cannot overflow.
inline constexpr int64_t kMaxSize = int64_t{1} << 52;
int64_t SizeAttribute(const Op& op, std::string_view name, int64_t least);
const Dims& SizesAttribute(const Op& op, std::string_view name, size_t length, int64_t least = -kMaxSize);
int64_t DimensionAttribute(const Op& op, std::string_view name, int64_t rank);
const Dims& DimensionsAttribute(const Op& op, std::string_view name, int64_t rank);
const std::string& EnumAttribute(const Op& op, std::string_view name, std::initializer_list<std::string_view> values);

// How many windows fit along one dimension.
struct Window {
  int64_t size;
  int64_t stride;
  int64_t input_dilation;
  int64_t dilation;
  int64_t padding;  // Low and high together.
};
int64_t WindowCount(int64_t input_size, const Window& window);

// Regions. A reducer takes an accumulator for each input, then an element of each, and may be wider than they are.
void RequireReducer(const Region& region, std::span<Value* const> inputs);
void RequirePredicate(std::string_view what, const Region& region);

}  // namespace berth::verify

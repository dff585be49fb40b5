// Every complex value becomes one interleaved array. Arithmetic views its two parts, and assembles the parts of its
// result. The builder sees through such a pair of steps, so a chain of ops interleaves only at its end, and a value
// that is only moved is never taken apart.
#include "compile/complex/split_complex.h"

#include <algorithm>

#include "base/error.h"
#include "compile/complex/complex_math.h"
#include "compile/core/builder.h"
#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;

constexpr std::string_view kOperandTypes = "unsplit_operand_types";
constexpr std::string_view kResultTypes = "unsplit_result_types";

bool IsComplexValue(const Value* value) { return IsComplex(value->type.element()); }

bool HasComplex(const Op& op) {
  return std::ranges::any_of(op.operands, IsComplexValue) || std::ranges::any_of(op.results, IsComplexValue);
}

bool HasComplex(const Region& region) {
  return std::ranges::any_of(region.arguments, IsComplexValue) || std::ranges::any_of(region.ops, [](const Op* op) {
           return HasComplex(*op) || std::ranges::any_of(op->regions, [](const Region& r) { return HasComplex(r); });
         });
}

Dims WithParts(Dims dims) {
  dims.push_back(2);
  return dims;
}

Type Interleaved(const Type& type) {
  return IsComplex(type.element()) ? Type(PartType(type.element()), WithParts(type.dims())) : type;
}

// Where one part of each element lies in an interleaved array.
AffineIndex LayoutOfPart(AffineIndex layout, int part) {
  layout.offset = 2 * layout.offset + part;
  for (int64_t& stride : layout.strides) stride *= 2;
  return layout;
}

AffineIndex LayoutOfBothParts(const AffineIndex& layout) {
  AffineIndex both = LayoutOfPart(layout, 0);
  both.strides.push_back(1);
  return both;
}

Attribute::List TypeList(const Values& values) {
  Attribute::List types;
  for (const Value* value : values) types.emplace_back(value->type);
  return types;
}

std::vector<Type> RecordedTypes(const Op& op, std::string_view name, const Values& values) {
  const Attribute* recorded = op.attributes.Find(name);
  if (recorded == nullptr) return TypesOf(values);
  std::vector<Type> types;
  for (const Attribute& type : *recorded->As<Attribute::List>()) types.push_back(*type.As<Type>());
  return types;
}

class Splitter {
 public:
  Splitter(const Function& source, Function& result, bool simplify)
      : builder_(result, simplify), copies_(source.value_count()) {
    Values parameters;
    for (const Value* argument : source.body.arguments) {
      parameters.push_back(builder_.Parameter(Interleaved(argument->type)));
    }
    result.body.results = CopyRegion(source.body, parameters);
  }

 private:
  Values CopyRegion(const Region& region, const Values& arguments) {
    SetCopies(region.arguments, arguments);
    for (const Op* op : region.ops) {
      builder_.set_location(op->location);
      SetCopies(op->results, CopyOp(*op));
    }
    return CopiesOf(region.results);
  }

  void SetCopies(const Values& values, const Values& copies) {
    for (size_t i = 0; i < values.size(); ++i) copies_[values[i]->id] = copies[i];
  }

  Value* CopyOf(const Value* value) const { return copies_[value->id]; }

  Values CopiesOf(const Values& values) const {
    Values copies;
    for (const Value* value : values) copies.push_back(CopyOf(value));
    return copies;
  }

  Values CopyOp(const Op& op) {
    if (op.kind == kWhile) {
      return builder_.While(
          CopiesOf(op.operands), [&](const Values& carried) { return CopyRegion(op.regions[0], carried); },
          [&](const Values& carried) { return CopyRegion(op.regions[1], carried); });
    }
    if (op.kind == kCase) {
      return builder_.Case(CopyOf(op.operands[0]), static_cast<int>(op.regions.size()),
                           [&](int branch) { return CopyRegion(op.regions[branch], {}); });
    }
    if (!HasComplex(op)) return builder_.Rebuild(op, CopiesOf(op.operands));
    // clang-format off
    switch (op.kind) {
      case kAssemble: return {Assemble(op)};
      case kConstant: return {Constant(*LiteralOf(op.result()))};
      case kContract: return {Contract(op)};
      case kFold:
      case kScan:     return {Sum(op)};
      case kPut:      return {Put(op)};
      case kTake:     return {Take(op)};
      case kView:     return {View(op)};
      default:        return HasTrait(op.kind, kElementwise) ? Values{Elementwise(op)} : Whole(op);
    }
    // clang-format on
  }

  // Taking apart and putting together.

  Complex Parts(const Value* value) {
    const Dims& dims = value->type.dims();
    const auto part = [&](int index) {
      return Expr(builder_, builder_.View(CopyOf(value), dims, LayoutOfPart(AffineIndex::Dense(dims), index)));
    };
    return {part(0), part(1)};
  }

  // As one long list of pairs, in which every view of a part, however reshaped, is seen to stay within that part.
  Value* Join(Value* real, Value* imaginary) {
    const Dims column = {real->type.element_count(), 1};
    Value* pairs = builder_.Concatenate({builder_.Reshape(real, column), builder_.Reshape(imaginary, column)}, 1);
    return builder_.Reshape(pairs, WithParts(real->type.dims()));
  }
  Value* Join(const Complex& z) { return Join(z.real, z.imag); }

  // Moving elements.

  Value* Constant(const Literal& literal) {
    const Type type = Interleaved(literal.type());
    if (type.element_count() == 0) return builder_.Zeros(type);
    if (!literal.is_splat()) return builder_.Constant(literal.WithType(type));
    const Scalar real = Scalar::Load(type.element(), literal.bytes().data());
    const Scalar imaginary = Scalar::Load(type.element(), literal.bytes().data() + ByteWidth(type.element()));
    if (real == imaginary) return builder_.Splat(real, type.dims());
    return Join(builder_.Splat(real, literal.type().dims()), builder_.Splat(imaginary, literal.type().dims()));
  }

  Value* View(const Op& op) {
    return builder_.View(CopyOf(op.operands[0]), WithParts(op.type().dims()), LayoutOfBothParts(LayoutOf(op)));
  }

  Value* Assemble(const Op& op) {
    std::vector<Builder::Piece> pieces;
    const int64_t* start = op.attributes.Ints("starts").data();
    for (const Value* operand : op.operands) {
      pieces.push_back({CopyOf(operand), Dims(start, start + op.type().rank())});
      pieces.back().start.push_back(0);
      start += op.type().rank();
    }
    return builder_.Assemble(Interleaved(op.type()), std::move(pieces));
  }

  // The offsets of a take or a put, counted in parts.
  Value* DoubledOffsets(const Op& op) {
    Expr offsets(builder_, CopyOf(op.operands[1]));
    if (CopyOf(op.operands[0])->type.element_count() > INT32_MAX) offsets = offsets.Convert(kI64);
    return offsets + offsets;
  }

  Value* Take(const Op& op) {
    const auto part = [&](int index) {
      return builder_.Take(CopyOf(op.operands[0]), DoubledOffsets(op), LayoutOfPart(LayoutOf(op), index));
    };
    Value* real = part(0);
    return Join(real, part(1));
  }

  Value* Put(const Op& op) {
    Value* updates = CopyOf(op.operands[2]);
    AffineIndex same_for_both_parts = AffineIndex::Dense(op.operands[1]->type.dims());
    same_for_both_parts.strides.push_back(0);
    Value* offsets = builder_.View(DoubledOffsets(op), updates->type.dims(), same_for_both_parts);
    return builder_.Put(CopyOf(op.operands[0]), offsets, updates, LayoutOfBothParts(LayoutOf(op)), CombinerOf(op),
                        op.attributes.Ints("colliding"));
  }

  // Computing.

  Value* Sum(const Op& op) {
    BERTH_CHECK(CombinerOf(op) == kAdd);
    const Complex terms = Parts(op.operands[0]);
    const Type type = op.type().WithElement(terms.real.element());
    Value* real = builder_.Emit(op.kind, {terms.real}, {&type, 1}, op.attributes)[0];
    return Join(real, builder_.Emit(op.kind, {terms.imag}, {&type, 1}, op.attributes)[0]);
  }

  Value* Contract(const Op& op) {
    const Complex a = Parts(op.operands[0]);
    const Complex b = Parts(op.operands[1]);
    const auto product = [&](Expr x, Expr y) { return x.Like(builder_.Contract(x, y, op.type().rank())); };
    return Join({product(a.real, b.real) - product(a.imag, b.imag), product(a.real, b.imag) + product(a.imag, b.real)});
  }

  Value* Convert(const Value* operand, ElementType type) {
    const ElementType part = PartType(type);
    if (!IsComplexValue(operand)) {
      Value* real = builder_.Convert(CopyOf(operand), part);
      return Join(real, builder_.Zeros(real->type));
    }
    const Complex z = Parts(operand);
    return IsComplex(type) ? Join(z.Convert(part)) : z.real.Convert(type);
  }

  // Between complex<f32> and a type of 64 bits, whose low half is the real part.
  Value* Bitcast(const Value* operand, ElementType type) {
    if (IsComplexValue(operand)) {
      const Complex z = Parts(operand);
      const auto bits = [](Expr part) { return part.Bitcast(kU32).Convert(kU64); };
      return (bits(z.real) | (bits(z.imag) << 32)).Bitcast(type);
    }
    const Expr bits = Expr(builder_, CopyOf(operand)).Bitcast(kU64);
    return Join({bits.Convert(kU32).Bitcast(kF32), (bits >> 32).Convert(kU32).Bitcast(kF32)});
  }

  Value* Elementwise(const Op& op) {
    const Values& operands = op.operands;
    if (op.kind == kComplex) return Join(CopyOf(operands[0]), CopyOf(operands[1]));
    if (op.kind == kConvert) return Convert(operands[0], op.type().element());
    if (op.kind == kBitcastConvert) return Bitcast(operands[0], op.type().element());
    if (op.kind == kSelect) {
      return Join(Select(Expr(builder_, CopyOf(operands[0])), Parts(operands[1]), Parts(operands[2])));
    }
    const Complex a = Parts(operands.front());
    const Complex b = Parts(operands.back());
    return IsComplexValue(op.result()) ? Join(ComplexFunction(op.kind, a, b)) : RealFunction(op.kind, a, b);
  }

  Values Whole(const Op& op) {
    std::vector<Type> types;
    for (const Value* result : op.results) types.push_back(Interleaved(result->type));
    Attributes attributes = op.attributes;
    attributes.Set(kOperandTypes, TypeList(op.operands));
    attributes.Set(kResultTypes, TypeList(op.results));
    return builder_.Emit(op.kind, CopiesOf(op.operands), types, std::move(attributes));
  }

  Builder builder_;
  std::vector<Value*> copies_;
};

}  // namespace

Function SplitComplex(Function function, bool simplify) {
  if (!HasComplex(function.body)) return function;
  Function result;
  const Splitter splitter(function, result, simplify);
  return result;
}

std::vector<Type> UnsplitOperandTypes(const Op& op) { return RecordedTypes(op, kOperandTypes, op.operands); }
std::vector<Type> UnsplitResultTypes(const Op& op) { return RecordedTypes(op, kResultTypes, op.results); }

}  // namespace berth

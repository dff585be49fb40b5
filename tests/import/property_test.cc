#include <gtest/gtest.h>

#include "ir/printer.h"
#include "tests/import/support.h"
#include "tests/ir/property.h"

namespace berth {
namespace {

Literal AnyLiteral() {
  const auto element = static_cast<ElementType>(AnyIn(0, kElementTypeCount));
  Dims dims(AnyIn(0, 4));
  for (int64_t& size : dims) size = AnyIn(0, 8);
  const Type type(element, dims);
  const ElementType part = PartType(element);
  std::vector<std::byte> bytes(type.byte_size());
  for (size_t i = 0; i < bytes.size(); i += ByteWidth(part)) Scalar::FromBits(part, AnyBits()).Store(&bytes[i]);
  return {type, std::move(bytes)};
}

Attribute AnyAttribute(int depth) {
  switch (AnyIn(0, depth == 0 ? 7 : 9)) {
    case 0:
      return *rc::gen::arbitrary<bool>();
    case 1:
      return static_cast<int64_t>(AnyBits());
    case 2:
      return *rc::gen::arbitrary<double>();
    case 3:
      return *rc::gen::arbitrary<std::string>();
    case 4:
      return Dims(AnyIn(0, 3), static_cast<int64_t>(AnyBits()));
    case 5:
      return AnyLiteral();
    case 6:
      return Type::Tuple({AnyLiteral().type(), Type::Token()});
    case 7:
      return Attribute::List{AnyAttribute(depth - 1), AnyAttribute(depth - 1)};
    default:
      return Attributes{{*rc::gen::arbitrary<std::string>(), AnyAttribute(depth - 1)}};
  }
}

Attribute PrintedAndRead(const Attribute& attribute) {
  const std::string text = fmt::format("module attributes {{a = {}}} {{}}", AttributeToString(attribute));
  return *ReadModelText(text, "test.mlir").attributes.Find("a");
}

TEST(PropertyTest, ATensorIsReadBackBitForBit) {
  ExpectAlways([] {
    const Attribute literal = AnyLiteral();
    RC_ASSERT(PrintedAndRead(literal) == literal);
  });
}

TEST(PropertyTest, AnAttributeIsReadBackUnchanged) {
  ExpectAlways([] {
    const Attribute attribute = AnyAttribute(3);
    RC_ASSERT(PrintedAndRead(attribute) == attribute);
  });
}

}  // namespace
}  // namespace berth

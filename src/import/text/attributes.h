// Parses attributes.
#pragma once

#include <string_view>

#include "import/text/literals.h"
#include "import/text/scanner.h"
#include "import/values.h"
#include "ir/attribute.h"

namespace berth::text {

// `[...]` is a list and `array<i64: ...>` is Dims. A dialect's structure, `#stablehlo.dot<a = b, ...>`, is a
// dictionary, and its enumerator is a string. Any other attribute of a dialect is kept as its text.
class AttributeParser {
 public:
  explicit AttributeParser(Scanner& scanner) : scanner_(scanner) {}

  Attribute Parse(NumberTypes types = NumberTypes::kDrop);
  // For the middle of an op, where a colon after a number starts the op's types.
  Attribute ParseUntyped();
  // A constant's value, which may be a plain number with its type.
  Literal ParseLiteral();
  // Adds the entries of `{name = value, ...}`, if that comes next.
  void ParseOptionalDictionary(Attributes& attributes);
  // Likewise for `<{name = value, ...}>`.
  void ParseOptionalProperties(Attributes& attributes);
  // `[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`.
  Attributes ParseConvolutionDimensions();

  Resources& resources() { return resources_; }

 private:
  void ParseEntries(std::string_view open, std::string_view close, NumberTypes types, Attributes& attributes);
  Scalar ParseNumber(bool may_have_type);
  Attribute ParseArray(NumberTypes types);
  Attribute ParseDialectAttribute(NumberTypes types);
  std::optional<Attribute> ParseShardyAttribute(std::string_view name);
  std::optional<Attribute> ParseHloAttribute(std::string_view name);

  Scanner& scanner_;
  Resources resources_;
};

}  // namespace berth::text

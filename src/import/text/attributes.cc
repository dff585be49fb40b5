#include "import/text/attributes.h"

#include <algorithm>

#include "import/text/numbers.h"
#include "import/text/shardy.h"
#include "import/text/types.h"

namespace berth::text {
namespace {

bool NextIsNumber(Scanner& scanner) { return IsDigit(scanner.Peek()) || scanner.NextIs("-"); }

// Whether `<name =` or `<>` comes next.
bool NextIsStructure(Scanner& scanner) {
  const size_t start = scanner.Position();
  scanner.Expect("<");
  const std::string_view field = scanner.PeekWord();
  const bool is_structure = field.empty() ? scanner.NextIs(">") : scanner.AcceptWord(field) && scanner.NextIs("=");
  scanner.Seek(start);
  return is_structure;
}

// One tensor's part of a convolution's dimension numbers: the two dimensions that have letters, and the spatial ones.
struct ConvolutionLayout {
  std::string_view letters[2];
  std::string_view lettered_names[2];
  std::string_view spatial_name;
};
constexpr ConvolutionLayout kInputLayout = {
    {"b", "f"}, {"input_batch_dimension", "input_feature_dimension"}, "input_spatial_dimensions"};
constexpr ConvolutionLayout kKernelLayout = {
    {"i", "o"}, {"kernel_input_feature_dimension", "kernel_output_feature_dimension"}, "kernel_spatial_dimensions"};
constexpr ConvolutionLayout kOutputLayout = {
    {"b", "f"}, {"output_batch_dimension", "output_feature_dimension"}, "output_spatial_dimensions"};

void ParseConvolutionLayout(Scanner& scanner, const ConvolutionLayout& layout, Attributes& attributes) {
  std::vector<std::pair<int64_t, int64_t>> numbered;  // The number that the text gives, and the dimension it marks.
  int64_t dimension = 0;
  scanner.List("[", "]", [&] {
    if (scanner.AcceptWord(layout.letters[0])) {
      attributes.Set(layout.lettered_names[0], dimension);
    } else if (scanner.AcceptWord(layout.letters[1])) {
      attributes.Set(layout.lettered_names[1], dimension);
    } else {
      numbered.emplace_back(scanner.Integer(), dimension);
    }
    ++dimension;
  });
  // A number that is repeated or out of range leaves a gap, which the verifier reports.
  Dims spatial(numbered.size(), -1);
  for (const auto& [number, marked] : numbered) {
    if (number >= 0 && number < std::ssize(spatial)) spatial[number] = marked;
  }
  attributes.Set(layout.spatial_name, std::move(spatial));
}

}  // namespace

Attribute AttributeParser::Parse(NumberTypes types) {
  const NestingGuard nesting = scanner_.Nest();
  if (NextIsNumber(scanner_)) return NumberAttribute(ParseNumber(/*may_have_type=*/true), types);
  if (scanner_.NextIs("\"")) return scanner_.String();
  if (scanner_.NextIs("@")) return scanner_.Symbol();
  if (scanner_.NextIs("#")) return ParseDialectAttribute(types);
  if (scanner_.NextIs("[")) {
    Attribute::List list;
    scanner_.List("[", "]", [&] { list.push_back(Parse(types)); });
    return list;
  }
  if (scanner_.NextIs("{")) {
    Attributes dictionary;
    ParseEntries("{", "}", types, dictionary);
    return dictionary;
  }
  if (NextIsType(scanner_)) return ParseType(scanner_);
  if (scanner_.PeekWord().empty()) throw scanner_.Unexpected("an attribute");

  const std::string_view word = scanner_.Word();
  if (word == "true" || word == "unit") return true;
  if (word == "false") return false;
  if (word == "dense") return ParseDenseLiteral(scanner_);
  if (word == "dense_resource") return resources_.ParseLiteral(scanner_);
  if (word == "array") return ParseArray(types);
  if (word == "affine_map" || word == "loc") return fmt::format("{}{}", word, scanner_.SkipBracketed());
  return std::string(word);
}

Attribute AttributeParser::ParseUntyped() {
  return NextIsNumber(scanner_) ? NumberAttribute(ParseNumber(/*may_have_type=*/false), NumberTypes::kDrop) : Parse();
}

Literal AttributeParser::ParseLiteral() {
  if (NextIsNumber(scanner_)) return {{}, ParseNumber(/*may_have_type=*/true)};
  const Attribute value = Parse();
  if (const auto* flag = value.As<bool>()) return {{}, Scalar::FromInt(ElementType::kBool, *flag ? 1 : 0)};
  if (const auto* literal = value.As<Literal>()) return *literal;
  throw InvalidArgument("a constant's value must be a dense tensor")
      .WithAdvice("Write it as dense<...> : tensor<...>.");
}

void AttributeParser::ParseOptionalDictionary(Attributes& attributes) {
  if (scanner_.NextIs("{") && !scanner_.NextIs("{-#")) ParseEntries("{", "}", NumberTypes::kDrop, attributes);
}

void AttributeParser::ParseOptionalProperties(Attributes& attributes) {
  if (!scanner_.Accept("<")) return;
  ParseEntries("{", "}", NumberTypes::kDrop, attributes);
  scanner_.Expect(">");
}

void AttributeParser::ParseEntries(std::string_view open, std::string_view close, NumberTypes types,
                                   Attributes& attributes) {
  scanner_.List(open, close, [&] {
    if (scanner_.NextIs(close)) return;  // A structure may end with a comma.
    const std::string name = scanner_.NextIs("\"") ? scanner_.String() : std::string(scanner_.Word());
    attributes.Set(name, scanner_.Accept("=") ? Parse(NumberTypesWithin(name, types)) : Attribute(true));
  });
}

Scalar AttributeParser::ParseNumber(bool may_have_type) {
  const std::string_view number = scanner_.Number();
  if (may_have_type && scanner_.Accept(":")) return ToScalar(number, ParseType(scanner_).element());
  return ToScalar(number, IsFloatSpelling(number) ? ElementType::kF64 : ElementType::kI64);
}

Attribute AttributeParser::ParseArray(NumberTypes types) {
  scanner_.Expect("<");
  const ElementType element = ParseType(scanner_).element();
  std::vector<std::byte> bytes;
  if (!scanner_.Accept(">")) scanner_.List(":", ">", [&] { ParseElement(scanner_, element, bytes); });
  return ArrayAttribute(element, std::move(bytes), types);
}

Attribute AttributeParser::ParseDialectAttribute(NumberTypes types) {
  const std::string_view name = scanner_.Name('#');
  const std::string_view dialect = name.substr(1, name.find('.') - 1);
  if (!scanner_.NextIs("<")) {
    if (name.find('.') != std::string_view::npos) return std::string(name);
    Attribute value;
    scanner_.InAlias(name, [&] { value = Parse(types); });
    return value;
  }
  std::optional<Attribute> value;
  if (dialect == "sdy") value = ParseShardyAttribute(name);
  if (dialect == "stablehlo" || dialect == "mhlo" || dialect == "chlo") value = ParseHloAttribute(name);
  if (value) return std::move(*value);
  return fmt::format("{}{}", name, scanner_.SkipBracketed());
}

std::optional<Attribute> AttributeParser::ParseShardyAttribute(std::string_view name) {
  if (name == "#sdy.mesh") return ParseMesh(scanner_);
  if (name == "#sdy.sharding") return ParseSharding(scanner_);
  Attribute::List list;
  if (name == "#sdy.sharding_per_value" && scanner_.Accept("<")) {
    list = ParseShardings(scanner_);
  } else if (name == "#sdy" && scanner_.Accept("<manual_axes")) {
    list = ParseAxisNames(scanner_);
  } else {
    return std::nullopt;
  }
  scanner_.Expect(">");
  return list;
}

std::optional<Attribute> AttributeParser::ParseHloAttribute(std::string_view name) {
  Attributes fields;
  if (name.ends_with(".conv")) {
    if (scanner_.NextIs("<raw")) {
      ParseEntries("<raw", ">", NumberTypes::kDrop, fields);
      return fields;
    }
    scanner_.Expect("<");
    fields = ParseConvolutionDimensions();
    scanner_.Expect(">");
    return fields;
  }
  if (NextIsStructure(scanner_)) {
    ParseEntries("<", ">", NumberTypes::kDrop, fields);
    return fields;
  }
  // An enumerator is `#stablehlo<fft_type RFFT>` or `#mhlo.rng_algorithm<PHILOX>`.
  const size_t start = scanner_.Position();
  scanner_.Expect("<");
  std::string_view enumerator;
  while (!scanner_.PeekWord().empty()) enumerator = scanner_.Word();
  if (scanner_.Accept(">")) return std::string(enumerator);
  scanner_.Seek(start);
  return std::nullopt;
}

Attributes AttributeParser::ParseConvolutionDimensions() {
  Attributes attributes;
  ParseConvolutionLayout(scanner_, kInputLayout, attributes);
  scanner_.Expect("x");
  ParseConvolutionLayout(scanner_, kKernelLayout, attributes);
  scanner_.Expect("->");
  ParseConvolutionLayout(scanner_, kOutputLayout, attributes);
  return attributes;
}

}  // namespace berth::text

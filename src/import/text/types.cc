#include "import/text/types.h"

#include "import/assembly.h"
#include "import/text/numbers.h"
#include "import/values.h"

namespace berth::text {
namespace {

std::optional<ElementType> ScalarTypeNamed(std::string_view name) {
  if (name == "index") return ElementType::kI64;
  return ElementTypeNamed(name.starts_with("si") ? name.substr(1) : name);
}

std::vector<Type> ParseTypeList(Scanner& scanner, std::string_view open, std::string_view close) {
  std::vector<Type> types;
  scanner.List(open, close, [&] { types.push_back(ParseType(scanner)); });
  return types;
}

Type ParseTensorType(Scanner& scanner) {
  scanner.Expect("<");
  if (scanner.NextIs("*")) throw UnrankedTensorError();
  Dims dims;
  while (IsDigit(scanner.Peek()) || scanner.NextIs("?")) {
    dims.push_back(scanner.Accept("?") ? kUnknownDim : scanner.Integer());
    scanner.Expect("x");
  }
  const Type element = ParseType(scanner);
  // The encoding gives bounds for the unknown sizes. Berth compiles for the sizes that arrive, and needs none.
  if (scanner.Accept(",")) {
    scanner.Name('#');
    if (scanner.NextIs("<")) scanner.SkipBracketed();
  }
  scanner.Expect(">");
  return TensorOf(element, std::move(dims));
}

// `scale` or `scale:zero_point`.
void ParseScale(Scanner& scanner, Quantization& quantization) {
  quantization.scales.push_back(ToScalar(scanner.Number(), ElementType::kF64).AsDouble());
  quantization.zero_points.push_back(scanner.Accept(":") ? scanner.Integer() : 0);
}

// `<i8<-127:127>:f32, 0.5:3>`, or with an axis `<u8:f32:1, {0.5:3, 0.25}>`.
Type ParseQuantizedType(Scanner& scanner) {
  scanner.Expect("<");
  std::string name(scanner.Word());
  if (name[0] == 'u' && !name.starts_with("ui")) name = fmt::format("ui{}", name.substr(1));
  const std::optional<ElementType> storage = ScalarTypeNamed(name);
  if (!storage || !IsInteger(*storage)) throw InvalidArgument("a quantized type cannot be stored as '{}'", name);

  Quantization quantization;
  quantization.storage_min = Scalar::Lowest(*storage).AsInt();
  quantization.storage_max = Scalar::Highest(*storage).AsInt();
  if (scanner.Accept("<")) {
    quantization.storage_min = scanner.Integer();
    scanner.Expect(":");
    quantization.storage_max = scanner.Integer();
    scanner.Expect(">");
  }
  scanner.Expect(":");
  quantization.expressed = ParseType(scanner).element();
  if (scanner.Accept(":")) quantization.axis = scanner.Integer();
  scanner.Expect(",");
  if (quantization.axis) {
    scanner.List("{", "}", [&] { ParseScale(scanner, quantization); });
  } else {
    ParseScale(scanner, quantization);
  }
  scanner.Expect(">");
  return Type::Quantized(*storage, {}, std::move(quantization));
}

Type ParseDialectType(Scanner& scanner) {
  const std::string_view name = scanner.Name('!');
  if (name == "!stablehlo.token" || name == "!mhlo.token") return Type::Token();
  if (name == "!quant.uniform") return ParseQuantizedType(scanner);
  if (name == "!shape.shape") return {ElementType::kI64, {kUnknownDim}};
  if (name == "!shape.size") return {ElementType::kI64, {}};
  if (name == "!shape.witness") return {ElementType::kBool, {}};
  if (name.find('.') != std::string_view::npos) {
    throw Unimplemented("Berth does not know the type {}", name)
        .WithAdvice("Export the program as StableHLO whose values are tensors, tokens and tuples.");
  }
  Type type;
  scanner.InAlias(name, [&] { type = ParseType(scanner); });
  return type;
}

}  // namespace

Type ParseType(Scanner& scanner) {
  const NestingGuard nesting = scanner.Nest();
  if (scanner.AcceptWord("tensor")) return ParseTensorType(scanner);
  if (const std::optional<ElementType> element = ScalarTypeNamed(scanner.PeekWord())) {
    scanner.Word();
    return {*element, {}};
  }
  if (scanner.NextIs("!")) return ParseDialectType(scanner);
  if (scanner.AcceptWord("tuple")) return Type::Tuple(ParseTypeList(scanner, "<", ">"));
  if (scanner.AcceptWord("complex")) {
    scanner.Expect("<");
    const Type part = ParseType(scanner);
    scanner.Expect(">");
    return ComplexOf(part);
  }
  if (!scanner.NextIs("(")) throw scanner.Unexpected("a type");
  std::vector<Type> inputs = ParseTypeList(scanner, "(", ")");
  scanner.Expect("->");
  return FunctionType(std::move(inputs), ParseResultTypes(scanner));
}

std::vector<Type> ParseTypes(Scanner& scanner) {
  std::vector<Type> types;
  do {
    types.push_back(ParseType(scanner));
  } while (scanner.Accept(","));
  return types;
}

std::vector<Type> ParseResultTypes(Scanner& scanner) {
  if (scanner.NextIs("(")) return ParseTypeList(scanner, "(", ")");
  return {ParseType(scanner)};
}

bool NextIsType(Scanner& scanner) {
  const std::string_view word = scanner.PeekWord();
  return scanner.NextIs("!") || scanner.NextIs("(") || word == "tensor" || word == "tuple" || word == "complex" ||
         ScalarTypeNamed(word).has_value();
}

}  // namespace berth::text

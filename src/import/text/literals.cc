#include "import/text/literals.h"

#include "import/text/numbers.h"
#include "import/text/types.h"
#include "import/values.h"

namespace berth::text {
namespace {

// `blob` is "0x" and two digits for each byte. The first `skipped` bytes are left out.
std::vector<std::byte> DecodeHex(std::string_view blob, size_t skipped = 0) {
  if (!blob.starts_with("0x") || blob.size() % 2 != 0 || blob.size() < 2 + 2 * skipped) {
    throw InvalidArgument("a tensor's data must be \"0x\" and two hex digits for each byte");
  }
  const std::string_view digits = blob.substr(2 + 2 * skipped);
  std::vector<std::byte> bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    const int high = HexDigit(digits[2 * i]);
    const int low = HexDigit(digits[2 * i + 1]);
    if (high < 0 || low < 0) throw InvalidArgument("byte {} of a tensor's data is not two hex digits", i);
    bytes[i] = static_cast<std::byte>(high * 16 + low);
  }
  return bytes;
}

void ParseNestedLists(Scanner& scanner, const Type& type, int axis, std::vector<std::byte>& bytes) {
  if (axis == type.rank()) return ParseElement(scanner, type.element(), bytes);
  const NestingGuard nesting = scanner.Nest();
  int64_t count = 0;
  scanner.List("[", "]", [&] {
    ParseNestedLists(scanner, type, axis + 1, bytes);
    ++count;
  });
  if (count != type.dim(axis)) {
    throw InvalidArgument("a constant of type {} has {} entries along dimension {}", type, count, axis);
  }
}

Literal ParseElements(Scanner& scanner, const Type& type) {
  if (scanner.NextIs("\"")) return LiteralFromRawData(type, DecodeHex(scanner.RawString()));
  std::vector<std::byte> bytes;
  if (scanner.NextIs("[")) {
    ParseNestedLists(scanner, type, 0, bytes);
  } else if (!scanner.NextIs(">")) {
    ParseElement(scanner, type.element(), bytes);
  }
  return {type, std::move(bytes)};
}

std::string ParseKey(Scanner& scanner) { return scanner.NextIs("\"") ? scanner.String() : std::string(scanner.Word()); }

}  // namespace

void ParseElement(Scanner& scanner, ElementType type, std::vector<std::byte>& bytes) {
  if (IsComplex(type)) {
    scanner.Expect("(");
    ParseElement(scanner, PartType(type), bytes);
    scanner.Expect(",");
    ParseElement(scanner, PartType(type), bytes);
    scanner.Expect(")");
    return;
  }
  Scalar element;
  if (type == ElementType::kBool && (scanner.PeekWord() == "true" || scanner.PeekWord() == "false")) {
    element = Scalar::FromInt(type, scanner.Word() == "true" ? 1 : 0);
  } else {
    element = ToScalar(scanner.Number(), type);
  }
  const size_t offset = bytes.size();
  bytes.resize(offset + ByteWidth(type));
  element.Store(&bytes[offset]);
}

Literal ParseDenseLiteral(Scanner& scanner) {
  // The type comes last, and says how to read the elements.
  scanner.Expect("<");
  const size_t elements = scanner.Position();
  scanner.Seek(std::min(scanner.text().find('>', elements), scanner.text().size()));
  scanner.Expect(">");
  scanner.Expect(":");
  const Type type = ParseType(scanner);
  const size_t end = scanner.Position();

  scanner.Seek(elements);
  Literal literal = ParseElements(scanner, type);
  scanner.Expect(">");
  scanner.Seek(end);
  return literal;
}

Literal Resources::ParseLiteral(Scanner& scanner) {
  scanner.Expect("<");
  const std::string name = ParseKey(scanner);
  scanner.Expect(">");
  scanner.Expect(":");
  const Type type = ParseType(scanner);

  if (const size_t section = has_section_ ? std::string_view::npos : scanner.text().rfind("{-#");
      section != std::string_view::npos) {
    const size_t resume = scanner.Position();
    scanner.Seek(section);
    ParseSection(scanner);
    scanner.Seek(resume);
  }
  const auto blob = blobs_.find(name);
  if (blob == blobs_.end()) {
    throw DataLoss("the text lacks the data of the constant '{}'", name)
        .WithAdvice("Print the module again with its large constants and resources included, or save it as bytecode.");
  }
  // A blob starts with the alignment that MLIR would give it in memory.
  return LiteralFromRawData(type, DecodeHex(blob->second, sizeof(uint32_t)));
}

void Resources::ParseSection(Scanner& scanner) {
  has_section_ = true;
  scanner.List("{-#", "#-}", [&] { ParseEntry(scanner); });
}

void Resources::ParseEntry(Scanner& scanner) {
  const NestingGuard nesting = scanner.Nest();
  std::string key = ParseKey(scanner);
  scanner.Expect(":");
  if (scanner.NextIs("{")) {
    scanner.List("{", "}", [&] { ParseEntry(scanner); });
  } else if (scanner.NextIs("\"")) {
    blobs_[std::move(key)] = scanner.RawString();
  } else {
    scanner.Word();
  }
}

}  // namespace berth::text

#include "ir/printer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace berth {
namespace {

// A larger tensor is written as hex digits, which take less room and less time.
constexpr int64_t kMaxSpelledElements = 64;

std::string Joined(size_t count, absl::FunctionRef<std::string(size_t)> item) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) text += ", ";
    text += item(i);
  }
  return text;
}

void AppendHex(std::string& text, uint8_t byte) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  text += kDigits[byte / 16];
  text += kDigits[byte % 16];
}

std::string Quoted(std::string_view raw) {
  std::string text = "\"";
  for (const char c : raw) {
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\') {
      text += c;
    } else {
      text += '\\';
      AppendHex(text, c);
    }
  }
  return text + "\"";
}

std::string QuotedUnlessIdentifier(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  const auto is_allowed = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '.'; };
  const bool is_identifier = !name.empty() && is_letter(name[0]) && std::ranges::all_of(name, is_allowed);
  return is_identifier ? std::string(name) : Quoted(name);
}

std::string ScalarToString(Scalar value) {
  const ElementType type = value.type();
  if (type == ElementType::kBool) return value.bits() != 0 ? "true" : "false";
  if (IsSigned(type)) return std::to_string(value.AsInt());
  if (IsUnsigned(type)) return std::to_string(value.bits());
  const double number = value.AsDouble();
  if (!std::isfinite(number)) return fmt::format("0x{:X}", value.bits());
  // A float's shortest spelling is read back through a double, and rounding twice can miss it.
  const std::string as_float = fmt::format("{}", static_cast<float>(number));
  double read_back = 0;
  std::from_chars(as_float.data(), as_float.data() + as_float.size(), read_back);
  return Scalar::FromDouble(type, read_back) == value ? as_float : fmt::format("{}", number);
}

std::string ElementToString(ElementType type, const std::byte* address) {
  if (!IsComplex(type)) return ScalarToString(Scalar::Load(type, address));
  const ElementType part = PartType(type);
  return fmt::format("({}, {})", ElementToString(part, address), ElementToString(part, address + ByteWidth(part)));
}

std::string NestedLists(ElementType type, std::span<const int64_t> dims, const std::byte* address) {
  if (dims.empty()) return ElementToString(type, address);
  const int64_t stride = Product(dims.subspan(1)) * ByteWidth(type);
  const auto row = [&](size_t i) { return NestedLists(type, dims.subspan(1), address + i * stride); };
  return fmt::format("[{}]", Joined(dims[0], row));
}

std::string ElementsToString(const Literal& literal) {
  const Type& type = literal.type();
  if (literal.is_splat()) return ElementToString(type.element(), literal.bytes().data());
  if (type.element_count() == 0) return "";
  if (type.element_count() <= kMaxSpelledElements) {
    return NestedLists(type.element(), type.dims(), literal.bytes().data());
  }
  std::string text = "\"0x";
  for (const std::byte byte : literal.bytes()) AppendHex(text, static_cast<uint8_t>(byte));
  return text + "\"";
}

std::string DictionaryToString(const Attributes& attributes) {
  const std::vector<NamedAttribute>& entries = attributes.entries();
  const auto entry = [&](size_t i) {
    return QuotedUnlessIdentifier(entries[i].name) + " = " + AttributeToString(entries[i].value);
  };
  return fmt::format("{{{}}}", Joined(entries.size(), entry));
}

std::string OptionalDictionary(const Attributes& attributes) {
  return attributes.entries().empty() ? "" : fmt::format(" {}", DictionaryToString(attributes));
}

// Passes need not fill in the lists that a function keeps for its arguments and results.
std::string OptionalDictionary(const std::vector<Attributes>& dictionaries, size_t index) {
  return index < dictionaries.size() ? OptionalDictionary(dictionaries[index]) : "";
}

std::string TypesToString(const Values& values) {
  return Joined(values.size(), [&](size_t i) { return values[i]->type.ToString(); });
}

std::string LocationToString(const SourceLine& source) {
  if (source.file.empty()) return Quoted(source.scope);
  const std::string line = fmt::format("{}:{}:0", Quoted(source.file), source.line);
  return source.scope.empty() ? line : fmt::format("{}({})", Quoted(source.scope), line);
}

class FunctionPrinter {
 public:
  FunctionPrinter(PrintLocations locations, int indent) : locations_(locations), indent_(indent) {}

  std::string Print(const Function& function) {
    const Region& body = function.body;
    const auto argument = [&](size_t i) {
      const bool has_name = i < function.argument_names.size() && !function.argument_names[i].empty();
      return Declaration(body.arguments[i]) + OptionalDictionary(function.argument_attributes, i) +
             (has_name ? fmt::format(" loc({})", Quoted(function.argument_names[i])) : "");
    };
    const auto result = [&](size_t i) {
      return body.results[i]->type.ToString() + OptionalDictionary(function.result_attributes, i);
    };
    text_.assign(indent_, ' ');
    text_ += fmt::format("func.func {} @{}({}) -> ({}) {{", function.is_public ? "public" : "private",
                         QuotedUnlessIdentifier(function.name), Joined(body.arguments.size(), argument),
                         Joined(body.results.size(), result));
    PrintBody(body, "func.return");
    return text_ + "\n";
  }

 private:
  std::string NameOf(const Value* value) {
    const int next = static_cast<int>(numbers_.size());
    return fmt::format("%{}", numbers_.try_emplace(value, next).first->second);
  }
  std::string NamesOf(const Values& values) {
    return Joined(values.size(), [&](size_t i) { return NameOf(values[i]); });
  }
  std::string Declaration(const Value* value) { return fmt::format("{}: {}", NameOf(value), value->type); }

  void NewLine() {
    text_ += '\n';
    text_.append(indent_, ' ');
  }

  // Up to and including the closing brace.
  void PrintBody(const Region& region, std::string_view terminator) {
    indent_ += 2;
    for (const Op* op : region.ops) PrintOp(*op);
    NewLine();
    text_ += fmt::format("\"{}\"({}) : ({}) -> ()", terminator, NamesOf(region.results), TypesToString(region.results));
    indent_ -= 2;
    NewLine();
    text_ += '}';
  }

  void PrintRegion(const Region& region) {
    text_ += '{';
    if (!region.arguments.empty()) {
      NewLine();
      const auto argument = [&](size_t i) { return Declaration(region.arguments[i]); };
      text_ += fmt::format("^bb0({}):", Joined(region.arguments.size(), argument));
    }
    PrintBody(region, "stablehlo.return");
  }

  void PrintOp(const Op& op) {
    NewLine();
    if (!op.results.empty()) text_ += NamesOf(op.results) + " = ";
    text_ += fmt::format("\"{}\"({})", op.name(), NamesOf(op.operands));
    for (size_t i = 0; i < op.regions.size(); ++i) {
      text_ += i == 0 ? " (" : ", ";
      PrintRegion(op.regions[i]);
    }
    if (!op.regions.empty()) text_ += ')';

    Attributes attributes = op.attributes;
    if (op.kind == OpKind::kForeign) attributes.Erase("op_name");
    text_ += fmt::format("{} : ({}) -> ", OptionalDictionary(attributes), TypesToString(op.operands));
    text_ += op.results.size() == 1 ? op.type().ToString() : fmt::format("({})", TypesToString(op.results));
    if (locations_ == PrintLocations::kYes && op.location)
      text_ += fmt::format(" loc({})", LocationToString(*op.location));
  }

  PrintLocations locations_;
  int indent_;
  std::string text_;
  absl::flat_hash_map<const Value*, int> numbers_;
};

}  // namespace

std::string AttributeToString(const Attribute& attribute) {
  if (const auto* flag = attribute.As<bool>()) return *flag ? "true" : "false";
  if (const auto* integer = attribute.As<int64_t>()) return std::to_string(*integer);
  if (const auto* number = attribute.As<double>()) {
    return ScalarToString(Scalar::FromDouble(ElementType::kF64, *number)) + " : f64";
  }
  if (const auto* text = attribute.As<std::string>()) return Quoted(*text);
  if (const auto* ints = attribute.As<Dims>()) {
    const std::string items = Joined(ints->size(), [&](size_t i) { return std::to_string((*ints)[i]); });
    return ints->empty() ? "array<i64>" : "array<i64: " + items + ">";
  }
  if (const auto* literal = attribute.As<Literal>()) {
    return fmt::format("dense<{}> : {}", ElementsToString(*literal), literal->type());
  }
  if (const auto* type = attribute.As<Type>()) return type->ToString();
  if (const auto* list = attribute.As<Attribute::List>()) {
    return fmt::format("[{}]", Joined(list->size(), [&](size_t i) { return AttributeToString((*list)[i]); }));
  }
  return DictionaryToString(*attribute.As<Attributes>());
}

std::string ToString(const Function& function, PrintLocations locations) {
  return FunctionPrinter(locations, /*indent=*/0).Print(function);
}

std::string ToString(const Module& module, PrintLocations locations) {
  std::string text = "module";
  if (!module.name.empty()) text += fmt::format(" @{}", QuotedUnlessIdentifier(module.name));
  if (!module.attributes.entries().empty()) text += " attributes " + DictionaryToString(module.attributes);
  text += " {\n";
  for (const auto& [name, mesh] : module.meshes.entries()) {
    text += fmt::format("  \"sdy.mesh\"() {} : () -> ()\n", DictionaryToString({{"sym_name", name}, {"mesh", mesh}}));
  }
  for (const auto& [name, function] : module.functions)
    text += FunctionPrinter(locations, /*indent=*/2).Print(function);
  return text + "}\n";
}

}  // namespace berth

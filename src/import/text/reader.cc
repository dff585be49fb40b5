#include "import/text/reader.h"

#include "import/text/function_parser.h"
#include "import/text/locations.h"
#include "import/text/shardy.h"
#include "import/text/types.h"

namespace berth::text {
namespace {

using Role = OpMeaning::Role;

// Parses everything outside functions' bodies.
class ModuleParser {
 public:
  ModuleParser(std::string_view text, std::string_view name, int first_line) : source_(text, first_line), name_(name) {}

  Module Parse();

 private:
  struct ArgumentPlace {
    std::string* name;
    size_t location;
  };

  void ParseTopLevel();
  void ParseAliasDefinition();
  void ParseDefinition();
  void ParseGenericForm(Attributes& attributes, absl::FunctionRef<void()> parse_region);
  void ParseModule(bool is_generic);
  void ParseModuleBody();
  void ParseMesh(bool is_generic);
  void ParseFunction(bool is_generic);
  std::vector<Argument> ParseSignature(FunctionParser& parser, Attributes& attributes);
  void ResolveLocations();

  Source source_;
  Scanner& scanner_ = source_.scanner;
  std::string_view name_;
  Module module_;
  std::vector<ArgumentPlace> argument_places_;
};

Module ModuleParser::Parse() {
  try {
    while (!scanner_.AtEnd()) ParseTopLevel();
    ResolveLocations();
  } catch (const Error& error) {
    throw error.WithContext(fmt::format("{}:{}", name_, scanner_.Where()));
  }
  return std::move(module_);
}

void ModuleParser::ParseTopLevel() {
  if (scanner_.NextIs("#") || scanner_.NextIs("!")) {
    ParseAliasDefinition();
  } else if (scanner_.NextIs("{-#")) {
    source_.attributes.resources().ParseSection(scanner_);
  } else {
    ParseDefinition();
  }
}

void ModuleParser::ParseAliasDefinition() {
  const std::string_view name = scanner_.Name(scanner_.Peek());
  scanner_.Expect("=");
  scanner_.DefineAlias(name);
  if (!SkipLocation(scanner_)) source_.attributes.Parse();
}

void ModuleParser::ParseDefinition() {
  const bool is_generic = scanner_.NextIs("\"");
  if (!is_generic && scanner_.PeekWord() != "module" && scanner_.PeekWord().find('.') == std::string_view::npos) {
    throw scanner_.Unexpected("a module or a function");
  }
  const OpMeaning& meaning = source_.ParseOpName();
  if (meaning.role == Role::kModule) {
    ParseModule(is_generic);
  } else if (meaning.role == Role::kFunction) {
    ParseFunction(is_generic);
  } else if (meaning.role == Role::kMesh) {
    ParseMesh(is_generic);
  } else {
    throw InvalidArgument("'{}' is outside any function", meaning.name).WithAdvice("Put it inside func.func @main.");
  }
  SkipLocation(scanner_);
}

// `() <{properties}> (region) {attributes} : () -> ()`.
void ModuleParser::ParseGenericForm(Attributes& attributes, absl::FunctionRef<void()> parse_region) {
  scanner_.Expect("(");
  scanner_.Expect(")");
  source_.attributes.ParseOptionalProperties(attributes);
  if (scanner_.Accept("(")) {
    parse_region();
    scanner_.Expect(")");
  }
  source_.attributes.ParseOptionalDictionary(attributes);
  scanner_.Expect(":");
  ParseType(scanner_);
}

void ModuleParser::ParseModule(bool is_generic) {
  Attributes attributes;
  if (is_generic) {
    ParseGenericForm(attributes, [&] { ParseModuleBody(); });
  } else {
    if (scanner_.NextIs("@")) attributes.Set("sym_name", scanner_.Symbol());
    if (scanner_.AcceptWord("attributes")) source_.attributes.ParseOptionalDictionary(attributes);
    ParseModuleBody();
  }
  // A bare module is often just a wrapper around another.
  if (!attributes.entries().empty()) SetModuleAttributes(module_, std::move(attributes));
}

void ModuleParser::ParseModuleBody() {
  const NestingGuard nesting = scanner_.Nest();
  scanner_.Expect("{");
  if (scanner_.NextIs("^")) {
    scanner_.Name('^');
    scanner_.Expect(":");
  }
  while (!scanner_.Accept("}")) ParseDefinition();
}

void ModuleParser::ParseMesh(bool is_generic) {
  Attributes attributes;
  if (is_generic) {
    ParseGenericForm(attributes, [] {});
  } else {
    attributes.Set("sym_name", scanner_.Symbol());
    scanner_.Expect("=");
    attributes.Set("mesh", text::ParseMesh(scanner_));
    source_.attributes.ParseOptionalDictionary(attributes);
  }
  AddMesh(module_, attributes);
}

void ModuleParser::ParseFunction(bool is_generic) {
  const size_t start = scanner_.Position();
  Function function;
  FunctionParser parser(source_, function, module_.meshes);
  Attributes attributes;
  std::vector<Argument> arguments;
  if (is_generic) {
    ParseGenericForm(attributes, [&] { function.body = parser.ParseRegion(arguments); });
  } else {
    arguments = ParseSignature(parser, attributes);
    function.body = parser.ParseRegion(arguments);
  }

  // What goes wrong from here on is about the function as a whole.
  const size_t end = scanner_.Position();
  scanner_.Seek(start);
  Function& added = AddFunction(module_, std::move(function), attributes);
  scanner_.Seek(end);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].location) argument_places_.push_back({&added.argument_names[i], *arguments[i].location});
  }
}

// Stores what the pretty form says as the attributes that the generic form has.
std::vector<Argument> ModuleParser::ParseSignature(FunctionParser& parser, Attributes& attributes) {
  if (!scanner_.PeekWord().empty()) attributes.Set("sym_visibility", std::string(scanner_.Word()));
  attributes.Set("sym_name", scanner_.Symbol());

  std::vector<Argument> arguments = parser.ParseArguments();
  std::vector<Type> argument_types;
  Attribute::List argument_attributes;
  for (Argument& argument : arguments) {
    argument_types.push_back(argument.type);
    argument_attributes.emplace_back(std::move(argument.attributes));
  }

  std::vector<Type> result_types;
  Attribute::List result_attributes;
  const bool has_results = scanner_.Accept("->");
  if (has_results && scanner_.NextIs("(")) {
    scanner_.List("(", ")", [&] {
      result_types.push_back(ParseType(scanner_));
      Attributes dictionary;
      source_.attributes.ParseOptionalDictionary(dictionary);
      result_attributes.emplace_back(std::move(dictionary));
    });
  } else if (has_results) {
    result_types.push_back(ParseType(scanner_));
  }

  if (scanner_.AcceptWord("attributes")) source_.attributes.ParseOptionalDictionary(attributes);
  attributes.Set("function_type", FunctionType(std::move(argument_types), std::move(result_types)));
  attributes.Set("arg_attrs", std::move(argument_attributes));
  attributes.Set("res_attrs", std::move(result_attributes));
  return arguments;
}

void ModuleParser::ResolveLocations() {
  LocationParser locations(scanner_);
  for (const ArgumentPlace& place : argument_places_) *place.name = locations.ParseAt(place.location).ArgumentName();
  for (const Source::OpPlace& place : source_.op_places) {
    const Origin given = place.location ? locations.ParseAt(*place.location) : Origin();
    place.op->location = given.OrElse({name_, place.line}).ToLocation();
  }
}

}  // namespace

Module ReadModule(std::string_view text, std::string_view name, int first_line) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return ModuleParser(text, name, first_line).Parse();
}

}  // namespace berth::text

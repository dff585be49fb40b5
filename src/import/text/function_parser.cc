#include "import/text/function_parser.h"

#include "import/replica_groups.h"
#include "import/text/locations.h"
#include "import/text/op_syntax.h"
#include "import/text/types.h"

namespace berth::text {

const OpMeaning& Source::ParseOpName() {
  const size_t start = scanner.Position();
  if (!scanner.NextIs("\"") && scanner.PeekWord().empty()) throw scanner.Unexpected("an op");
  const std::string_view name = scanner.NextIs("\"") ? scanner.RawString() : scanner.Word();
  std::unique_ptr<OpMeaning>& meaning = meanings[name];
  if (!meaning) {
    const size_t end = scanner.Position();
    scanner.Seek(start);  // So that an error points at the name.
    meaning = std::make_unique<OpMeaning>(MeaningOf(name));
    scanner.Seek(end);
  }
  return *meaning;
}

Value* FunctionParser::ParseOperand() {
  const size_t start = scanner().Position();
  const std::string_view name = scanner().Name('%');
  const int64_t index = scanner().Accept("#") ? scanner().Integer() : 0;
  const auto binding = bindings_.find(name);
  const int64_t count = binding == bindings_.end() ? 0 : std::ssize(binding->second.values);
  if (index >= 0 && index < count) return binding->second.values[index];
  scanner().Seek(start);
  if (count == 0) throw InvalidArgument("{} is not defined here", name).WithAdvice("Define a value before its uses.");
  throw InvalidArgument("{} stands for {} values, so it has no #{}", name, count, index);
}

void FunctionParser::ParseOperandList(Values& operands) {
  scanner().List("(", ")", [&] { operands.push_back(ParseOperand()); });
}

std::vector<Argument> FunctionParser::ParseArguments() {
  std::vector<Argument> arguments;
  scanner().List("(", ")", [&] {
    Argument& argument = arguments.emplace_back();
    argument.name = scanner().Name('%');
    scanner().Expect(":");
    argument.type = ParseType(scanner());
    attributes().ParseOptionalDictionary(argument.attributes);
    argument.location = SkipLocation(scanner());
  });
  return arguments;
}

Region FunctionParser::ParseRegion(std::vector<Argument>& arguments) {
  const NestingGuard nesting = scanner().Nest();
  scanner().Expect("{");
  if (scanner().NextIs("^")) {
    scanner().Name('^');
    if (arguments.empty() && scanner().NextIs("(")) arguments = ParseArguments();
    scanner().Expect(":");
  }
  ++depth_;
  const size_t outer_names = shadowed_.size();
  Region region;
  for (const Argument& argument : arguments) Bind(argument.name, {function_.AddArgument(region, argument.type)});
  bool has_returned = false;
  while (!has_returned && !scanner().NextIs("}")) has_returned = ParseOp(region);
  if (!has_returned) throw scanner().Unexpected("a return");
  scanner().Expect("}");

  for (; shadowed_.size() > outer_names; shadowed_.pop_back()) {
    bindings_[shadowed_.back().first] = std::move(shadowed_.back().second);
  }
  --depth_;
  return region;
}

void FunctionParser::ParseOptionalRegionList(FoundOp& op) {
  if (!scanner().NextIs("(")) return;
  scanner().List("(", ")", [&] {
    std::vector<Argument> arguments;
    op.regions.push_back(ParseRegion(arguments));
  });
}

void FunctionParser::ParseFunctionalType(FoundOp& op) {
  size_t count = 0;
  scanner().List("(", ")", [&] {
    const size_t start = scanner().Position();
    const Type type = ParseType(scanner());
    if (count < op.operands.size() && type != op.operands[count]->type) {
      scanner().Seek(start);
      throw InvalidArgument("operand {} is used as {}, and was defined as {}", count, type, op.operands[count]->type);
    }
    ++count;
  });
  if (count != op.operands.size())
    throw InvalidArgument("there are {} types for {} operands", count, op.operands.size());
  scanner().Expect("->");
  const std::vector<Type> results = ParseResultTypes(scanner());
  op.result_types.assign(results.begin(), results.end());
}

Region FunctionParser::MakeBinaryRegion(const OpMeaning& meaning, const Type& scalar) {
  if (meaning.role != OpMeaning::Role::kOp) throw InvalidArgument("a reduction cannot apply '{}'", meaning.name);
  Region region;
  Values operands = {function_.AddArgument(region, scalar), function_.AddArgument(region, scalar)};
  region.results = AddOp(function_, region, meaning, {.operands = std::move(operands), .result_types = {scalar}});
  source_.op_places.push_back({region.ops.back(), scanner().Line()});
  return region;
}

bool FunctionParser::ParseOp(Region& region) {
  const size_t start = scanner().Position();
  const int line = scanner().Line();
  const std::vector<ResultName> names = ParseResultNames();
  const bool is_generic = scanner().NextIs("\"");
  const OpMeaning& meaning = ParseOpName();
  FoundOp op;
  if (is_generic) {
    ParseGenericOp(op);
  } else {
    ParsePrettyOp(*this, meaning, /*has_results=*/!names.empty(), op);
  }
  const std::optional<size_t> location = SkipLocation(scanner());

  // What goes wrong from here on is about the op as a whole.
  const size_t end = scanner().Position();
  scanner().Seek(start);
  ListReplicaGroups(op.attributes, meshes_);
  BindResults(names, AddOp(function_, region, meaning, std::move(op)));
  scanner().Seek(end);
  if (meaning.role == OpMeaning::Role::kOp) source_.op_places.push_back({region.ops.back(), line, location});
  return meaning.role == OpMeaning::Role::kReturn;
}

std::vector<FunctionParser::ResultName> FunctionParser::ParseResultNames() {
  std::vector<ResultName> names;
  if (!scanner().NextIs("%")) return names;
  do {
    const std::string_view name = scanner().Name('%');
    names.push_back({name, scanner().Accept(":") ? scanner().Integer() : 1});
  } while (scanner().Accept(","));
  scanner().Expect("=");
  return names;
}

void FunctionParser::ParseGenericOp(FoundOp& op) {
  ParseOperandList(op.operands);
  attributes().ParseOptionalProperties(op.attributes);
  ParseOptionalRegionList(op);
  attributes().ParseOptionalDictionary(op.attributes);
  scanner().Expect(":");
  ParseFunctionalType(op);
}

void FunctionParser::BindResults(std::span<const ResultName> names, const Values& results) {
  if (names.empty()) return;
  const auto mismatch = [&] { return InvalidArgument("the names do not match the op's {} results", results.size()); };
  const auto* next = results.begin();
  for (const ResultName& name : names) {
    if (name.count < 1 || name.count > results.end() - next) throw mismatch();
    Bind(name.name, Values(next, next + name.count));
    next += name.count;
  }
  if (next != results.end()) throw mismatch();
}

void FunctionParser::Bind(std::string_view name, Values values) {
  Binding& binding = bindings_[name];
  if (binding.depth == depth_) throw InvalidArgument("{} is defined twice", name).WithAdvice("Rename one of them.");
  shadowed_.emplace_back(name, std::exchange(binding, {std::move(values), depth_}));
}

}  // namespace berth::text

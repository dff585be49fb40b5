// Parses the inside of one function: its regions, its ops, and the names of its values.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "import/assembly.h"
#include "import/text/attributes.h"
#include "import/text/scanner.h"

namespace berth::text {

// What all of a module's functions share.
struct Source {
  // An op, its line in the text, and where its `loc(...)` is if it has one.
  struct OpPlace {
    Op* op;
    int line;
    std::optional<size_t> location;
  };

  Source(std::string_view text, int first_line) : scanner(text, first_line) {}

  // Parses an op's name, quoted or not. The reference is valid for as long as the source is.
  const OpMeaning& ParseOpName();

  Scanner scanner;
  AttributeParser attributes{scanner};
  std::vector<OpPlace> op_places;
  absl::flat_hash_map<std::string_view, std::unique_ptr<OpMeaning>> meanings;
};

// A region's argument, which the text may declare before the region starts.
struct Argument {
  std::string_view name;
  Type type;
  Attributes attributes;
  std::optional<size_t> location;
};

class FunctionParser {
 public:
  FunctionParser(Source& source, Function& function, const Attributes& meshes)
      : source_(source), function_(function), meshes_(meshes) {}

  Scanner& scanner() { return source_.scanner; }
  AttributeParser& attributes() { return source_.attributes; }

  // `%name` or `%name#1`.
  Value* ParseOperand();
  // `(%a, %b)`, appended to `operands`.
  void ParseOperandList(Values& operands);
  // `(%name: type {attributes} loc(...), ...)`.
  std::vector<Argument> ParseArguments();
  // `{ ops }`. The arguments are those given, or else those of the block's label, which are stored in `arguments`.
  Region ParseRegion(std::vector<Argument>& arguments);
  // `({ ops }, { ops })`, if that comes next.
  void ParseOptionalRegionList(FoundOp& op);
  // `(operand types) -> result types`.
  void ParseFunctionalType(FoundOp& op);

  // The region that applies `meaning` to two scalars of type `scalar`.
  Region MakeBinaryRegion(const OpMeaning& meaning, const Type& scalar);
  const OpMeaning& ParseOpName() { return source_.ParseOpName(); }

 private:
  // The results that one name stands for, as in `%name:2`.
  struct Binding {
    Values values;
    int depth = 0;
  };
  struct ResultName {
    std::string_view name;
    int64_t count;
  };

  // Returns whether the op ended the region.
  bool ParseOp(Region& region);
  std::vector<ResultName> ParseResultNames();
  void ParseGenericOp(FoundOp& op);
  void BindResults(std::span<const ResultName> names, const Values& results);
  void Bind(std::string_view name, Values values);

  Source& source_;
  Function& function_;
  const Attributes& meshes_;
  int depth_ = 0;
  absl::flat_hash_map<std::string_view, Binding> bindings_;
  // Each name that an open region has bound, with what it meant before.
  std::vector<std::pair<std::string_view, Binding>> shadowed_;
};

}  // namespace berth::text

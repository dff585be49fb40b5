#include "import/text/shardy.h"

#include "ir/sharding.h"

namespace berth::text {
namespace {

// `"x"`, or `"x":(2)4` for a part of it.
Attributes ParseAxis(Scanner& scanner) {
  std::string name = scanner.String();
  if (!scanner.Accept(":")) return MakeAxis(std::move(name));
  scanner.Expect("(");
  const int64_t pre_size = scanner.Integer();
  scanner.Expect(")");
  return MakeSubAxis(std::move(name), pre_size, scanner.Integer());
}

Attribute::List ParseAxes(Scanner& scanner) {
  Attribute::List axes;
  scanner.List("{", "}", [&] { axes.emplace_back(ParseAxis(scanner)); });
  return axes;
}

// `{"x", "y"}`, `{"x", ?}` if it is open, and then perhaps a priority: `p1`.
Attributes ParseDimensionSharding(Scanner& scanner) {
  Attribute::List axes;
  bool is_closed = true;
  scanner.List("{", "}", [&] {
    if (scanner.Accept("?")) {
      is_closed = false;
    } else {
      axes.emplace_back(ParseAxis(scanner));
    }
  });
  const std::optional<int64_t> priority = scanner.Accept("p") ? std::optional(scanner.Integer()) : std::nullopt;
  return MakeDimensionSharding(std::move(axes), is_closed, priority);
}

}  // namespace

Attributes ParseMesh(Scanner& scanner) {
  Attribute::List names;
  Dims sizes;
  Dims device_ids;
  scanner.Expect("<");
  scanner.List("[", "]", [&] {
    names.emplace_back(scanner.String());
    scanner.Expect("=");
    sizes.push_back(scanner.Integer());
  });
  if (scanner.Accept(",")) {
    scanner.ExpectWord("device_ids");
    scanner.Expect("=");
    scanner.List("[", "]", [&] { device_ids.push_back(scanner.Integer()); });
  }
  scanner.Expect(">");
  return MakeMesh(std::move(names), std::move(sizes), std::move(device_ids));
}

Attributes ParseSharding(Scanner& scanner) {
  scanner.Expect("<");
  Attribute mesh = scanner.AcceptWord("mesh") ? Attribute(ParseMesh(scanner)) : Attribute(scanner.Symbol());
  scanner.Expect(",");
  Attribute::List dimensions;
  scanner.List("[", "]", [&] { dimensions.emplace_back(ParseDimensionSharding(scanner)); });

  Attribute::List replicated;
  Attribute::List unreduced;
  std::string_view reduction = "sum";
  while (scanner.Accept(",")) {
    const bool is_replicated = scanner.AcceptWord("replicated");
    if (!is_replicated) scanner.ExpectWord("unreduced");
    scanner.Expect("=");
    if (!is_replicated && !scanner.NextIs("{")) reduction = scanner.Word();
    (is_replicated ? replicated : unreduced) = ParseAxes(scanner);
  }
  scanner.Expect(">");
  return MakeSharding(std::move(mesh), std::move(dimensions), std::move(replicated), std::move(unreduced), reduction);
}

Attribute::List ParseShardings(Scanner& scanner) {
  Attribute::List shardings;
  scanner.List("[", "]", [&] { shardings.emplace_back(ParseSharding(scanner)); });
  return shardings;
}

Attribute::List ParseAxisNames(Scanner& scanner) {
  Attribute::List names;
  scanner.List("{", "}", [&] { names.emplace_back(scanner.String()); });
  return names;
}

}  // namespace berth::text

#include "import/text/locations.h"

namespace berth::text {

std::optional<size_t> SkipLocation(Scanner& scanner) {
  const size_t position = scanner.Position();
  if (!scanner.AcceptWord("loc")) return std::nullopt;
  scanner.SkipBracketed();
  return position;
}

Origin LocationParser::ParseAt(size_t position) {
  scanner_.Seek(position);
  return ParseWrapped();
}

Origin LocationParser::ParseWrapped() {
  scanner_.ExpectWord("loc");
  scanner_.Expect("(");
  const Origin origin = Parse();
  scanner_.Expect(")");
  return origin;
}

Origin LocationParser::Parse() {
  const NestingGuard nesting = scanner_.Nest();
  if (scanner_.NextIs("#")) return ParseAlias();
  if (scanner_.NextIs("\"")) return ParseFileOrName();
  Origin origin;
  if (scanner_.AcceptWord("callsite")) {
    scanner_.Expect("(");
    origin = Parse();
    scanner_.ExpectWord("at");
    origin = ParseFallback(origin);
    scanner_.Expect(")");
  } else if (scanner_.AcceptWord("fused")) {
    if (scanner_.NextIs("<")) scanner_.SkipBracketed();
    scanner_.List("[", "]", [&] { origin = ParseFallback(origin); });
  } else if (!scanner_.AcceptWord("unknown")) {
    throw scanner_.Unexpected("a location");
  }
  return origin;
}

Origin LocationParser::ParseFallback(const Origin& so_far) {
  // Not following the alias keeps a long chain of callers from counting as deep nesting.
  if (so_far.is_complete() && scanner_.NextIs("#")) {
    scanner_.Name('#');
    return so_far;
  }
  return so_far.OrElse(Parse());
}

Origin LocationParser::ParseAlias() {
  const std::string_view name = scanner_.Name('#');
  if (const auto known = aliases_.find(name); known != aliases_.end()) return known->second;
  // People cut modules out of longer dumps and leave the aliases behind. The program is whole without them.
  Origin origin;
  if (scanner_.HasAlias(name)) scanner_.InAlias(name, [&] { origin = ParseWrapped(); });
  aliases_.emplace(name, origin);
  return origin;
}

// `"file":line:column`, perhaps with `to line:column`; or `"name"`, perhaps with a location in parentheses.
Origin LocationParser::ParseFileOrName() {
  const std::string_view text = strings_.emplace_back(scanner_.String());
  if (scanner_.Accept(":")) {
    const Origin origin{text, scanner_.Integer()};
    if (scanner_.Accept(":")) scanner_.Integer();
    if (scanner_.AcceptWord("to")) {
      if (!scanner_.NextIs(":")) scanner_.Integer();
      scanner_.Expect(":");
      scanner_.Integer();
    }
    return origin;
  }
  Origin inner;
  if (scanner_.Accept("(")) {
    inner = Parse();
    scanner_.Expect(")");
  }
  return inner.Named(text);
}

}  // namespace berth::text

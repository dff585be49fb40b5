// A cursor over MLIR text. The parsers ask it for what they expect next, so there is no separate stream of tokens.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "import/nesting.h"

namespace berth::text {

// Every method skips white space and comments first. Errors carry no position: the caller adds Where().
class Scanner {
 public:
  explicit Scanner(std::string_view text, int first_line = 1) : text_(text), line_(first_line) {}

  // The next character, or '\0' at the end.
  char Peek();
  bool AtEnd();
  bool NextIs(std::string_view prefix);
  // Accept consumes what it names if that comes next. Expect throws if it does not.
  bool Accept(std::string_view punctuation);
  void Expect(std::string_view punctuation);
  bool AcceptWord(std::string_view word);
  void ExpectWord(std::string_view word);

  // An identifier, such as `f32` or `stablehlo.add`. PeekWord is empty if there is none.
  std::string_view PeekWord();
  std::string_view Word();
  // The name of a value, block or alias, with its sigil: `%0`, `^bb0`, `#loc1`.
  std::string_view Name(char sigil);
  // `@name` or `@"name"`, without the sigil.
  std::string Symbol();
  // A decimal, hexadecimal or floating-point number with its sign, as written.
  std::string_view Number();
  // Decimal only, so that `0x4xf32` is a shape.
  int64_t Integer();
  // What stands between the quotes, with its escapes as written or resolved.
  std::string_view RawString();
  std::string String();

  // Skips from an opening bracket of any kind past its match, and returns all that was skipped.
  std::string_view SkipBracketed();
  // `open` item, item... `close`. There may be no items.
  void List(std::string_view open, std::string_view close, absl::FunctionRef<void()> parse_item);

  // Makes `name` stand for the text that comes next.
  void DefineAlias(std::string_view name);
  bool HasAlias(std::string_view name) const { return aliases_.contains(name); }
  // Calls `parse` at the text that `name` stands for, then comes back.
  void InAlias(std::string_view name, absl::FunctionRef<void()> parse);

  [[nodiscard]] NestingGuard Nest() { return NestingGuard(depth_); }

  std::string_view text() const { return text_; }
  size_t Position();
  void Seek(size_t position) { position_ = position; }
  // Quick when asked about nearby positions in turn.
  int Line();
  // "12:7".
  std::string Where();

  // "expected `what`, got ...".
  Error Unexpected(std::string_view what);

 private:
  void SkipSpace();
  size_t EndOfRun(size_t start, bool (*belongs)(char)) const;
  std::string_view TakeUpTo(size_t end);

  std::string_view text_;
  size_t position_ = 0;
  int line_;  // Of `line_position_`.
  size_t line_position_ = 0;
  int depth_ = 0;
  absl::flat_hash_map<std::string_view, size_t> aliases_;
  size_t bytes_read_in_aliases_ = 0;
};

// The value of a hexadecimal digit, or -1.
inline int HexDigit(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}
inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }

}  // namespace berth::text

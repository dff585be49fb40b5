#include "import/text/scanner.h"

#include <algorithm>
#include <charconv>

namespace berth::text {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool StartsWord(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool ContinuesWord(char c) { return StartsWord(c) || IsDigit(c) || c == '.' || c == '$'; }
bool ContinuesName(char c) { return ContinuesWord(c) || c == '-'; }
bool IsHexDigit(char c) { return HexDigit(c) >= 0; }
bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }
bool IsVisible(char c) { return c > ' ' && c <= '~'; }

}  // namespace

void Scanner::SkipSpace() {
  while (position_ < text_.size()) {
    if (IsSpace(text_[position_])) {
      ++position_;
    } else if (text_[position_] == '/' && text_.substr(position_).starts_with("//")) {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else {
      return;
    }
  }
}

size_t Scanner::EndOfRun(size_t start, bool (*belongs)(char)) const {
  while (start < text_.size() && belongs(text_[start])) ++start;
  return start;
}

std::string_view Scanner::TakeUpTo(size_t end) {
  const std::string_view taken = text_.substr(position_, end - position_);
  position_ = end;
  return taken;
}

size_t Scanner::Position() {
  SkipSpace();
  return position_;
}

bool Scanner::AtEnd() { return Position() == text_.size(); }

char Scanner::Peek() { return AtEnd() ? '\0' : text_[position_]; }

bool Scanner::NextIs(std::string_view prefix) {
  return Peek() == prefix[0] && text_.substr(position_).starts_with(prefix);
}

bool Scanner::Accept(std::string_view punctuation) {
  if (!NextIs(punctuation)) return false;
  position_ += punctuation.size();
  return true;
}

void Scanner::Expect(std::string_view punctuation) {
  if (!Accept(punctuation)) throw Unexpected(fmt::format("'{}'", punctuation));
}

bool Scanner::AcceptWord(std::string_view word) { return PeekWord() == word && Accept(word); }

void Scanner::ExpectWord(std::string_view word) {
  if (!AcceptWord(word)) throw Unexpected(fmt::format("'{}'", word));
}

std::string_view Scanner::PeekWord() {
  if (!StartsWord(Peek())) return {};
  return text_.substr(position_, EndOfRun(position_, ContinuesWord) - position_);
}

std::string_view Scanner::Word() {
  const std::string_view word = PeekWord();
  if (word.empty()) throw Unexpected("a name");
  position_ += word.size();
  return word;
}

std::string_view Scanner::Name(char sigil) {
  const size_t end = Peek() == sigil ? EndOfRun(position_ + 1, ContinuesName) : position_;
  if (end <= position_ + 1) throw Unexpected(fmt::format("a name that starts with '{}'", sigil));
  return TakeUpTo(end);
}

std::string Scanner::Symbol() {
  if (!NextIs("@\"")) return std::string(Name('@').substr(1));
  Expect("@");
  return String();
}

std::string_view Scanner::Number() {
  const bool is_negative = Peek() == '-';
  const size_t digits = position_ + (is_negative ? 1 : 0);
  if (text_.substr(digits).starts_with("0x")) return TakeUpTo(EndOfRun(digits + 2, IsHexDigit));
  size_t end = EndOfRun(digits, IsDigit);
  if (end == digits) throw Unexpected("a number");
  const auto next_is_any = [&](std::string_view set) { return end < text_.size() && set.find(text_[end]) != kNowhere; };
  if (next_is_any(".")) end = EndOfRun(end + 1, IsDigit);
  if (next_is_any("eE")) {
    ++end;
    end = EndOfRun(next_is_any("+-") ? end + 1 : end, IsDigit);
  }
  return TakeUpTo(end);
}

int64_t Scanner::Integer() {
  int64_t value = 0;
  const auto [end, status] = std::from_chars(text_.data() + Position(), text_.data() + text_.size(), value);
  if (status != std::errc()) throw Unexpected("an integer of up to 64 bits");
  position_ = end - text_.data();
  return value;
}

std::string_view Scanner::RawString() {
  if (Peek() != '"') throw Unexpected("a string");
  // A string can hold a whole tensor, so this looks for quotes instead of visiting each character.
  for (size_t quote = text_.find('"', position_ + 1); quote != kNowhere; quote = text_.find('"', quote + 1)) {
    const size_t backslashes = quote - 1 - text_.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 != 0) continue;
    const std::string_view quoted = TakeUpTo(quote + 1);
    return quoted.substr(1, quoted.size() - 2);
  }
  throw Unexpected("a string that ends");
}

std::string Scanner::String() {
  const std::string_view raw = RawString();
  std::string text;
  text.reserve(raw.size());
  for (size_t i = 0; i < raw.size(); ++i) {
    if (raw[i] != '\\') {
      text += raw[i];
      continue;
    }
    const char escaped = raw[++i];
    if (escaped == 'n' || escaped == 't') {
      text += escaped == 'n' ? '\n' : '\t';
    } else if (escaped == '"' || escaped == '\\') {
      text += escaped;
    } else if (i + 1 < raw.size() && IsHexDigit(escaped) && IsHexDigit(raw[i + 1])) {
      text += static_cast<char>(HexDigit(escaped) * 16 + HexDigit(raw[++i]));
    } else {
      throw InvalidArgument("a string has an unknown escape").WithAdvice(R"(Use \n, \t, \", \\ or two hex digits.)");
    }
  }
  return text;
}

std::string_view Scanner::SkipBracketed() {
  constexpr std::string_view kOpening = "<([{";
  constexpr std::string_view kClosing = ">)]}";
  const size_t start = Position();
  if (kOpening.find(Peek()) == kNowhere) throw Unexpected("an opening bracket");
  int64_t depth = 0;
  do {
    if (AtEnd()) throw Unexpected("a closing bracket");
    if (Peek() == '"') {
      RawString();
    } else if (!Accept("->")) {
      const char c = text_[position_++];
      if (kOpening.find(c) != kNowhere) ++depth;
      if (kClosing.find(c) != kNowhere) --depth;
    }
  } while (depth > 0);
  return text_.substr(start, position_ - start);
}

void Scanner::List(std::string_view open, std::string_view close, absl::FunctionRef<void()> parse_item) {
  Expect(open);
  if (Accept(close)) return;
  do {
    parse_item();
  } while (Accept(","));
  if (!Accept(close)) throw Unexpected(fmt::format("',' or '{}'", close));
}

void Scanner::DefineAlias(std::string_view name) {
  if (!aliases_.emplace(name, Position()).second) throw InvalidArgument("the alias {} is defined twice", name);
}

void Scanner::InAlias(std::string_view name, absl::FunctionRef<void()> parse) {
  const auto alias = aliases_.find(name);
  if (alias == aliases_.end()) throw InvalidArgument("the alias {} is not defined", name);
  const NestingGuard nesting = Nest();
  const size_t start = alias->second;
  const size_t resume = std::exchange(position_, start);
  parse();
  // Aliases that each use the one before twice would otherwise take exponential time and memory.
  constexpr size_t kMaxGrowth = 64;
  bytes_read_in_aliases_ += position_ - start;
  if (bytes_read_in_aliases_ > kMaxGrowth * text_.size()) {
    throw InvalidArgument("the aliases expand to more than {} times the size of the text", kMaxGrowth);
  }
  position_ = resume;
}

int Scanner::Line() {
  const size_t position = Position();
  const auto newlines = static_cast<int>(std::count(text_.begin() + std::min(position, line_position_),
                                                    text_.begin() + std::max(position, line_position_), '\n'));
  line_ += position > line_position_ ? newlines : -newlines;
  line_position_ = position;
  return line_;
}

std::string Scanner::Where() {
  const int line = Line();
  const size_t newline = text_.substr(0, position_).rfind('\n');
  return fmt::format("{}:{}", line, newline == kNowhere ? position_ + 1 : position_ - newline);
}

Error Scanner::Unexpected(std::string_view what) {
  if (AtEnd()) return DataLoss("expected {}, and the text ends", what);
  constexpr size_t kMaxQuoted = 24;
  const std::string_view next =
      text_.substr(position_, std::min(EndOfRun(position_, IsVisible) - position_, kMaxQuoted));
  const std::string found = next.empty() ? fmt::format("the byte 0x{:02X}", static_cast<uint8_t>(text_[position_]))
                                         : fmt::format("'{}'", next);
  return InvalidArgument("expected {}, got {}", what, found)
      .WithAdvice("Correct the text there. Berth reads StableHLO text, StableHLO bytecode and jax.export files.");
}

}  // namespace berth::text

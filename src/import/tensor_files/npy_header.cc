#include "import/tensor_files/npy_header.h"

#include <fmt/format.h>

#include <charconv>
#include <optional>

#include "base/error.h"

namespace berth {
namespace {

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader Parse() {
    std::optional<std::string> descriptor;
    std::optional<bool> is_column_major;
    std::optional<Dims> dims;
    Expect("{");
    while (!Accept("}")) {
      const std::string key = ParseString();
      Expect(":");
      if (key == "descr") {
        descriptor = ParseDescriptor();
      } else if (key == "fortran_order") {
        is_column_major = ParseBool();
      } else if (key == "shape") {
        dims = ParseShape();
      } else {
        throw DataLoss("the header has the unknown key {:?}", key);
      }
      Accept(",");
    }
    if (!descriptor || !is_column_major || !dims) throw DataLoss("the header lacks descr, fortran_order or shape");
    return {.descriptor = *descriptor, .is_column_major = *is_column_major, .dims = *dims};
  }

 private:
  void SkipSpace() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool Accept(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) throw Unexpected(token);
  }

  Error Unexpected(std::string_view expected) const {
    return DataLoss("expected {} in the header, got {:?}", expected, rest_.substr(0, 16));
  }

  std::string ParseString() {
    const bool is_single_quoted = Accept("'");
    if (!is_single_quoted && !Accept("\"")) throw Unexpected("a string");
    const size_t end = rest_.find(is_single_quoted ? '\'' : '"');
    if (end == std::string_view::npos) throw Unexpected("the end of a string");
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::string ParseDescriptor() {
    if (Accept("[")) {
      throw InvalidArgument("the array has records with fields, and a tensor has plain numbers")
          .WithAdvice("Save each field as an array of its own.");
    }
    return ParseString();
  }

  bool ParseBool() {
    if (Accept("True")) return true;
    if (Accept("False")) return false;
    throw Unexpected("True or False");
  }

  Dims ParseShape() {
    Dims dims;
    Expect("(");
    while (!Accept(")")) {
      int64_t size = 0;
      const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), size);
      if (error != std::errc() || size < 0) throw Unexpected("a size");
      rest_ = {end, rest_.end()};
      dims.push_back(size);
      Accept("L");  // Python 2 wrote this after a long integer.
      Accept(",");
    }
    return dims;
  }

  std::string_view rest_;
};

}  // namespace

NpyHeader ParseNpyHeader(std::string_view text) { return HeaderParser(text).Parse(); }

std::string FormatNpyHeader(const NpyHeader& header) {
  return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}{}), }}", header.descriptor,
                     header.is_column_major ? "True" : "False", fmt::join(header.dims, ", "),
                     header.dims.size() == 1 ? "," : "");
}

}  // namespace berth

// Parses tensors that are written out in the text.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "import/text/scanner.h"
#include "ir/literal.h"

namespace berth::text {

// Appends one element: a number, `true`, `false`, or `(real, imaginary)`.
void ParseElement(Scanner& scanner, ElementType type, std::vector<std::byte>& bytes);

// What follows `dense`: `<[[1, 2], [3, 4]]> : tensor<2x2xi32>`, one element for all, or a string of hex digits.
Literal ParseDenseLiteral(Scanner& scanner);

// The blobs that `dense_resource` refers to. They follow the module, between `{-#` and `#-}`.
class Resources {
 public:
  // What follows `dense_resource`: `<name> : tensor<2xf32>`.
  Literal ParseLiteral(Scanner& scanner);
  // Reads the section that comes next.
  void ParseSection(Scanner& scanner);

 private:
  void ParseEntry(Scanner& scanner);

  bool has_section_ = false;
  absl::flat_hash_map<std::string, std::string_view> blobs_;
};

}  // namespace berth::text

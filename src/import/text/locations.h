// Parses locations.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <string>

#include "import/origin.h"
#include "import/text/scanner.h"

namespace berth::text {

// Skips `loc(...)` if that comes next, and returns where it was. Locations use aliases that are defined at the end of
// the text, so they can be parsed only after everything else.
std::optional<size_t> SkipLocation(Scanner& scanner);

class LocationParser {
 public:
  explicit LocationParser(Scanner& scanner) : scanner_(scanner) {}

  // The location that SkipLocation found. The origin is valid for as long as this parser is.
  Origin ParseAt(size_t position);

 private:
  Origin ParseWrapped();
  Origin Parse();
  Origin ParseAlias();
  Origin ParseFileOrName();
  // Parses the next part of a call site or a fused location, which counts only if `so_far` is incomplete.
  Origin ParseFallback(const Origin& so_far);

  Scanner& scanner_;
  std::deque<std::string> strings_;
  absl::flat_hash_map<std::string_view, Origin> aliases_;
};

}  // namespace berth::text

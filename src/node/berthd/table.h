#pragma once

#include <algorithm>
#include <vector>

#include "node/host/descriptor.h"

namespace berth::node {

// The first row is the heading. Prints nothing if there is no other, and otherwise starts with an empty line unless
// it `is_first`.
inline void PrintTable(const std::vector<Strings>& rows, bool& is_first) {
  if (rows.size() < 2) return;
  if (!std::exchange(is_first, false)) fmt::print("\n");
  std::vector<size_t> widths(rows.front().size());
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Strings& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", row[i].empty() ? "-" : row[i], widths[i]);
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

inline std::string SizeText(uint64_t bytes) {
  constexpr double kGibibyte = 1 << 30;
  return bytes >= kGibibyte ? fmt::format("{:.1f} GiB", bytes / kGibibyte) : fmt::format("{} MiB", bytes >> 20);
}

}  // namespace berth::node

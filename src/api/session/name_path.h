// The names of a model's tensors, as paths into the dictionaries and lists that hold them.
#pragma once

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <span>
#include <string>
#include <vector>

namespace berth {

using NamePath = std::vector<std::string>;

// "params['dense'][0]", "params.dense.0" and "params/dense/0" are all one path.
inline NamePath SplitPath(const std::string& name) {
  return absl::StrSplit(name, absl::ByAnyChar("[]'\"./"), absl::SkipEmpty());
}
inline std::string JoinPath(std::span<const std::string> path) { return fmt::format("{}", fmt::join(path, ".")); }

// What numpy.savez calls a positional argument.
inline std::string PositionalName(size_t index) { return fmt::format("arr_{}", index); }

}  // namespace berth

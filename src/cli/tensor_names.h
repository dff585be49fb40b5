// How a model's arguments and results are named in tensor files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ir/ir.h"

namespace berth::cli {

// The model's own name for an argument, or else "arr_3", as numpy.savez would call it.
std::string ArgumentName(const Function& function, size_t index);

// The path of each result within the dictionaries that the model returns, such as "state.mean"; or else "arr_3".
std::vector<std::string> ResultNames(const Function& function);

// Finds an argument by any of the names that a file may use for it. If JAX calls the fourth argument
// "params['dense'][0]", they are that, "arr_3", "params.dense.0" and "dense.0", with slashes allowed for the dots.
class ArgumentFinder {
 public:
  explicit ArgumentFinder(const Function& function);

  // Throws if the name fits several arguments equally well.
  std::optional<size_t> Find(const std::string& name) const;

 private:
  using Index = std::multimap<std::string, size_t>;

  const Function* function_;
  // From the best kind of match to the worst.
  Index exact_;
  Index by_path_;
  Index by_position_;
  Index by_path_without_root_;
};

}  // namespace berth::cli

// How a model's inputs are named in tensor files.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "api/session.h"

namespace berth::cli {

// Finds an argument by any of the names that a file may use for it. If JAX calls the fourth argument
// "params['dense'][0]", they are that, "arr_3", "params.dense.0" and "dense.0", with slashes allowed for the dots.
class ArgumentFinder {
 public:
  explicit ArgumentFinder(const Signature& signature);

  // Throws if the name fits several arguments equally well.
  std::optional<size_t> Find(const std::string& name) const;

 private:
  using Index = std::multimap<std::string, size_t>;

  const Signature* signature_;
  // From the best kind of match to the worst.
  Index exact_;
  Index by_path_;
  Index by_position_;
  Index by_path_without_root_;
};

}  // namespace berth::cli

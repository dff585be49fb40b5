// Reduces MLIR's nested locations to the one line and name that the IR keeps.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ir/ir.h"

namespace berth {

// A SourceLine that borrows its strings. Most locations are only parts of others, and need no copy.
struct Origin {
  std::string_view file;
  int64_t line = 0;
  std::string_view scope;

  // A call site or a fused location stands for its first part that is complete: the innermost frame comes first.
  bool is_complete() const { return !file.empty(); }
  Origin OrElse(const Origin& next) const {
    return is_complete() ? *this : Origin{next.file, next.line, scope.empty() ? next.scope : scope};
  }

  // The outermost name is the op's scope, unless it ends in a colon: JAX gives the kind of op that way.
  Origin Named(std::string_view name) const { return name.ends_with(':') ? *this : Origin{file, line, name}; }

  // An argument's location is a bare name. Those with a file name the call that the function was made for.
  std::string ArgumentName() const { return is_complete() ? "" : std::string(scope); }

  Location ToLocation() const {
    if (file.empty() && scope.empty()) return nullptr;
    return std::make_shared<const SourceLine>(
        SourceLine{std::string(file), static_cast<int>(line), std::string(scope)});
  }
};

}  // namespace berth

#pragma once

#include <vector>

#include "ir/type.h"

namespace berth {

struct CompileOptions {
  // The types that the arguments will have. Needed when the entry function has unknown dimensions.
  std::vector<Type> argument_types;
  // Off, every op becomes a kernel of its own and nothing is simplified: the reference that tests compare with.
  bool optimize = true;
};

}  // namespace berth

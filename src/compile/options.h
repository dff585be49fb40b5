#pragma once

#include <map>
#include <vector>

#include "ir/literal.h"
#include "ir/type.h"

namespace berth {

struct CompileOptions {
  // The types that the arguments will have. Needed when the entry function has unknown dimensions.
  std::vector<Type> argument_types;
  // By position, the values of those arguments that a shape is computed from.
  std::map<size_t, Literal> argument_values;
  // Off, every op becomes a kernel of its own and nothing is simplified: the reference that tests compare with.
  bool optimize = true;
  // Treats subnormal floats as zero, as XLA:CPU does: on many cores one costs a hundred times a normal number.
  bool flush_subnormals = false;

  bool operator==(const CompileOptions&) const = default;
};

}  // namespace berth

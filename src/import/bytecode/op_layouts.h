// How each version of each op stores its own attributes, which MLIR calls properties.
#pragma once

#include <string_view>
#include <vector>

#include "import/assembly.h"
#include "import/bytecode/container.h"

namespace berth::bytecode {

struct OpLayout {
  struct Property {
    std::string_view name;  // Empty for one that Berth ignores.
    bool is_optional;
  };

  OpMeaning meaning;
  std::vector<Property> properties;  // In the order of the file, which holds their values only.
};

// Throws if Berth does not know the op, or this version of it.
OpLayout LayoutOf(const Container& container, const Container::OpName& op);

}  // namespace berth::bytecode

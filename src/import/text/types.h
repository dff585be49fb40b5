// Parses types. One that is not a tensor, such as `f32` or `index`, becomes a tensor of rank 0.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "import/text/scanner.h"
#include "ir/type.h"

namespace berth::text {

// A function's type comes out as FunctionType makes it.
Type ParseType(Scanner& scanner);
// One or more, with commas between them.
std::vector<Type> ParseTypes(Scanner& scanner);
// What follows an arrow: one type, or any number in parentheses.
std::vector<Type> ParseResultTypes(Scanner& scanner);

bool NextIsType(Scanner& scanner);

}  // namespace berth::text

// Reads StableHLO text, in its pretty and generic forms.
#pragma once

#include <string_view>

#include "ir/ir.h"

namespace berth::text {

// The module is not verified yet. An op without a source line of its own gets its line in the text, counted from
// `first_line`, with `name` as the file.
Module ReadModule(std::string_view text, std::string_view name, int first_line);

}  // namespace berth::text

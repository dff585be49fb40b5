// Brings an op's attributes, however the input spelled them, to the flat form that ops.def describes.
#pragma once

#include <string_view>

#include "ir/ir.h"

namespace berth {

// Whether the attribute has no bearing on what Berth computes. A reader need not decode such a one.
bool IsIgnoredAttribute(std::string_view name);

// Unpacks dimension numbers and channel handles, converts each attribute to its kind, and fills in the defaults.
// Attributes that ops.def does not list are kept, unless they are ignored or say nothing (an empty list or string).
Attributes NormalizeAttributes(OpKind kind, Attributes attributes, const Values& operands);

}  // namespace berth

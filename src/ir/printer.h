// Writes the IR as text, with every op in MLIR's generic form and its attributes flat.
#pragma once

#include <string>

#include "ir/ir.h"

namespace berth {

enum class PrintLocations { kNo, kYes };

// The text reader reads these back unchanged, unless they hold `berth.*` ops. Values are numbered in the order of the
// text, so two functions print alike exactly when they are alike.
std::string ToString(const Function& function, PrintLocations locations = PrintLocations::kNo);
std::string ToString(const Module& module, PrintLocations locations = PrintLocations::kNo);

std::string AttributeToString(const Attribute& attribute);

}  // namespace berth

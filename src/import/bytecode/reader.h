// Reads portable StableHLO artifacts: MLIR bytecode with vhlo ops, and perhaps Shardy's. JAX compiles through this.
#pragma once

#include <cstddef>
#include <span>

#include "ir/ir.h"

namespace berth::bytecode {

bool IsBytecode(std::span<const std::byte> bytes);

// The module is not verified yet, and does not refer to `bytes`.
Module ReadModule(std::span<const std::byte> bytes);

}  // namespace berth::bytecode

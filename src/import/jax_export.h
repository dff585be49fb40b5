// Reads the files that `jax.export.export(f)(...).serialize()` makes.
#pragma once

#include <cstddef>
#include <span>

#include "ir/ir.h"

namespace berth {

// The format has no magic number. This is true of a file that starts as one does, even if the rest is damaged.
bool LooksLikeJaxExport(std::span<const std::byte> bytes);

// Returns a module, not verified yet, whose @main takes exactly the exported function's flat arguments and returns
// exactly its flat results. What JAX's calling convention adds (a platform index, tokens) is supplied inside, and the
// arguments that JAX dropped as unused are back. The module's attribute `jax.platform` names the platform whose code
// it runs: "cpu" if the function was exported for that, and otherwise the first that it was exported for.
Module ReadJaxExport(std::span<const std::byte> bytes);

}  // namespace berth

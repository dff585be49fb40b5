#pragma once

#include <optional>

#include "compile/lower/lowering.h"

namespace berth {

// Nothing unless the custom_call is one of linear algebra. A decomposition becomes a custom_call on column-major
// matrices, whose attributes are `lapack_routine`, `batch_rank` and the routine's options as integers.
std::optional<Values> LowerLapackCall(Lowering& lowering, const Op& op, const Values& operands);

}  // namespace berth

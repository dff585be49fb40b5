#pragma once

#include "compile/lower/lowering.h"

namespace berth {

// A custom_call that the compiler does not know, as a call of the host function of that name. The op that it emits has
// dense operands and results, in the layouts that the call asked for, and these attributes:
//
//   call_target_name, has_side_effect
//   config            the dictionary for the function
//   aliases           for each result, the operand whose contents it starts with, or -1
//   operand_tokens    the positions of the operands that stand for tokens
//   result_tokens     likewise
LowerFunction LowerHostCall;

}  // namespace berth

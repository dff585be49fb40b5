// Loops and conditionals. Whatever their parts change, variables included, is carried through them.
//
// Both first try to become one op of the IR. If shapes would then depend on the round or on the branch, a loop is
// unrolled and a conditional is reduced to the branch that is taken; the translation then holds for that path alone.
#pragma once

#include <absl/functional/function_ref.h>

#include "import/tensorflow/translate/translator.h"

namespace berth::tensorflow {

using LoopPart = absl::FunctionRef<Items(const Items&)>;
Items Loop(Translator& translator, const Items& initial, LoopPart condition, LoopPart body);

// Runs the branch at the i32 `index`, or the last if there is no such branch.
Items Branch(Translator& translator, Tensor index, int64_t count, absl::FunctionRef<Items(int64_t)> branch);

// A scalar is true unless it is zero, and any other tensor unless it is empty.
Tensor Truth(Tensor x);

}  // namespace berth::tensorflow

// Parses the pretty forms of ops.
#pragma once

#include "import/assembly.h"
#include "import/text/function_parser.h"

namespace berth::text {

// Parses what follows the op's name, up to its location. `has_results` tells whether the text names any results; it
// decides only for foreign ops whose types do not say.
void ParsePrettyOp(FunctionParser& parser, const OpMeaning& meaning, bool has_results, FoundOp& op);

}  // namespace berth::text

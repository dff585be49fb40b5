#pragma once

#include "api/ffi/abi.h"

namespace berth::ffi {

// The table of functions through which a handler calls back into its runtime.
const Services& GetServices();

}  // namespace berth::ffi

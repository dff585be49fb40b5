#pragma once

#include <string>

#include "api/ffi/abi.h"

namespace berth::ffi {

// Makes a handler that was written for XLA:CPU the host function of that name.
void RegisterHandler(const std::string& name, Handler* handler);

}  // namespace berth::ffi

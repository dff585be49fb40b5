#pragma once

#include "base/error.h"

namespace berth::pjrt {

struct ErrorHandle;

// The client destroys it.
ErrorHandle* NewErrorHandle(const Error& error);

}  // namespace berth::pjrt

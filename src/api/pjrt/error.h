#pragma once

#include "base/error.h"

namespace berth::pjrt {

struct ErrorHandle;

// The client destroys it.
ErrorHandle* NewErrorHandle(const Error& error);
// Destroys an error that one of the client's callbacks returned, and throws it. Null is no error.
void ThrowIfError(ErrorHandle* handle);

}  // namespace berth::pjrt

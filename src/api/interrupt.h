#pragma once

#include "base/cancellation.h"

namespace berth {

// From now on SIGINT cancels `cancellation`, and then goes to the handler that the process had, if any. Where it had
// none, a second SIGINT ends the process as usual. A process that ignores the signal goes on ignoring it.
// Null puts things back, after which `cancellation` may be destroyed. For one thread at a time.
void CancelOnInterrupt(Cancellation* cancellation) noexcept;
const Cancellation* CancelledOnInterrupt() noexcept;

}  // namespace berth

#include "base/cancellation.h"

#include "base/error.h"

namespace berth {
namespace {

static_assert(sizeof(std::atomic<bool>) == 1 && std::atomic<bool>::is_always_lock_free);

constinit const Cancellation kNever;
constinit thread_local const Cancellation* current = &kNever;

}  // namespace

const Cancellation& Cancellation::Current() { return *current; }

void Cancellation::Throw() {
  throw FailedPrecondition("the call was cancelled").WithAdvice("Make the call again if its results are needed.");
}

CancellationScope::CancellationScope(const Cancellation* cancellation) : outer_(current) {
  if (cancellation != nullptr) current = cancellation;
}

CancellationScope::~CancellationScope() { current = outer_; }

}  // namespace berth

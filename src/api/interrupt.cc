#include "api/interrupt.h"

#include <atomic>
#include <csignal>
#include <thread>

namespace berth {
namespace {

std::atomic<Cancellation*> target = nullptr;
// The handler runs on any thread, so it may be using `target` while that is being withdrawn.
std::atomic<int> users_of_target = 0;
struct sigaction earlier;

void OnInterrupt(int signal, siginfo_t* details, void* context) {
  ++users_of_target;
  if (Cancellation* cancellation = target) cancellation->Cancel();
  --users_of_target;

  if (earlier.sa_handler == SIG_DFL) return;
  if ((earlier.sa_flags & SA_SIGINFO) != 0) return earlier.sa_sigaction(signal, details, context);
  earlier.sa_handler(signal);
}

}  // namespace

void CancelOnInterrupt(Cancellation* cancellation) noexcept {
  if (target.exchange(nullptr) != nullptr) {
    sigaction(SIGINT, &earlier, nullptr);
    while (users_of_target != 0) std::this_thread::yield();
  }
  if (cancellation == nullptr) return;

  sigaction(SIGINT, nullptr, &earlier);
  if (earlier.sa_handler == SIG_IGN) return;
  target = cancellation;
  struct sigaction action = earlier;
  action.sa_sigaction = OnInterrupt;
  action.sa_flags |= SA_SIGINFO | (earlier.sa_handler == SIG_DFL ? SA_RESETHAND : 0);
  sigaction(SIGINT, &action, nullptr);
}

const Cancellation* CancelledOnInterrupt() noexcept { return target; }

}  // namespace berth

#include "cli/interruption.h"

#include <unistd.h>

#include <csignal>

#include "api/interrupt.h"

namespace berth::cli {
namespace {

// For the few steps that cannot stop part way, such as one long sort.
constexpr unsigned kSecondsToStop = 1;

// A shell leaves its loop or script only if the command died of the signal.
void DieOfInterrupt(int /*signal*/) {
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
  // The first process of a container is not ended by a signal that it has no handler for.
  _exit(128 + SIGINT);
}

void StartCountdown(int /*signal*/) {
  std::signal(SIGALRM, DieOfInterrupt);
  alarm(kSecondsToStop);
}

// Without SA_RESTART, so that waiting on a pipe ends too. A command that was started in the background ignores Ctrl-C.
void HandleUnlessIgnored(void (*handler)(int)) {
  struct sigaction action = {};
  sigaction(SIGINT, nullptr, &action);
  if (action.sa_handler == SIG_IGN) return;
  action = {};
  action.sa_handler = handler;
  sigaction(SIGINT, &action, nullptr);
}

}  // namespace

Interruption::Interruption() {
  HandleUnlessIgnored(StartCountdown);
  CancelOnInterrupt(&cancellation_);
}

Interruption::~Interruption() {
  CancelOnInterrupt(nullptr);
  HandleUnlessIgnored(SIG_DFL);
  if (cancellation_.is_cancelled()) DieOfInterrupt(SIGINT);
}

}  // namespace berth::cli

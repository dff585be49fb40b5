// Signals as events.
#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <initializer_list>
#include <optional>

#include "node/host/descriptor.h"

namespace berth::node {

// Make it before any thread starts, since it blocks the signals only for this thread and those that it starts.
class Signals {
 public:
  Signals(std::initializer_list<int> numbers) {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : numbers) sigaddset(&set, number);
    pthread_sigmask(SIG_BLOCK, &set, nullptr);
    file_ = Descriptor(Check(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "watch", "signals"));
  }

  int descriptor() const { return file_.get(); }

  std::optional<int> Next() const {
    signalfd_siginfo info = {};
    if (read(file_.get(), &info, sizeof(info)) != sizeof(info)) return std::nullopt;
    return static_cast<int>(info.ssi_signo);
  }

 private:
  Descriptor file_;
};

}  // namespace berth::node

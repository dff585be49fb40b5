#pragma once

#include "base/cancellation.h"

namespace berth::cli {

// While one exists, Ctrl-C cancels this thread's work instead of ending the process, so that what was made after it
// is cleaned up: a half-written file, say. Its destructor then ends the process as Ctrl-C would have.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

 private:
  Cancellation cancellation_;
  CancellationScope scope_{&cancellation_};
};

}  // namespace berth::cli

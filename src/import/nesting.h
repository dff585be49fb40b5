// Keeps the readers' recursion within the stack, whatever the input.
#pragma once

#include "base/error.h"
#include "ir/verifier.h"

namespace berth {

// Counts one more level in `depth` for as long as it lives.
class NestingGuard {
 public:
  explicit NestingGuard(int& depth) : depth_(depth) {
    if (depth_ >= kMaxNesting) {
      throw InvalidArgument("regions, types or attributes are nested more than {} deep", kMaxNesting)
          .WithAdvice("Flatten the program, for example by writing a loop in place of nested conditions.");
    }
    ++depth_;
  }
  NestingGuard(const NestingGuard&) = delete;
  NestingGuard& operator=(const NestingGuard&) = delete;
  ~NestingGuard() { --depth_; }

 private:
  int& depth_;
};

}  // namespace berth

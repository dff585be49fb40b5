#pragma once

#include <sched.h>

#include <optional>
#include <span>

namespace berth {

// While one exists, this thread, and any that it starts, runs only on `cpus`. An empty list changes nothing. Neither
// does one that the system refuses, since where a thread runs affects only its speed.
class ScopedAffinity {
 public:
  explicit ScopedAffinity(std::span<const int> cpus) {
    if (cpus.empty()) return;
    cpu_set_t wanted;
    CPU_ZERO(&wanted);
    for (const int cpu : cpus) CPU_SET(cpu, &wanted);
    if (sched_getaffinity(0, sizeof(cpu_set_t), &saved_.emplace()) != 0 || CPU_EQUAL(&wanted, &*saved_) ||
        sched_setaffinity(0, sizeof(cpu_set_t), &wanted) != 0) {
      saved_.reset();
    }
  }
  ~ScopedAffinity() {
    if (saved_) sched_setaffinity(0, sizeof(cpu_set_t), &*saved_);
  }
  ScopedAffinity(const ScopedAffinity&) = delete;
  ScopedAffinity& operator=(const ScopedAffinity&) = delete;

 private:
  std::optional<cpu_set_t> saved_;
};

}  // namespace berth

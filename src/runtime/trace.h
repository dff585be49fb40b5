#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <vector>

namespace berth {

// A timeline of the work that devices did. Any thread may record into it.
class Trace {
 public:
  using Clock = std::chrono::steady_clock;

  struct Span {
    std::string name;
    std::string track;  // The device or thread that did the work.
    Clock::time_point start;
    Clock::time_point end;
    std::string detail;  // Shown when the span is selected.
  };

  void Record(Span span);
  std::vector<Span> spans() const;
  // In the Trace Event format, which Perfetto opens.
  std::string ToJson() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Span> spans_;
};

}  // namespace berth

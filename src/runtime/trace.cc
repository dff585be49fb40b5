#include "runtime/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

namespace berth {
namespace {

// Names come from file paths, which need not be UTF-8.
std::string JsonString(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

double Microseconds(Trace::Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

}  // namespace

void Trace::Record(Span span) {
  const std::lock_guard lock(mutex_);
  spans_.push_back(std::move(span));
}

std::vector<Trace::Span> Trace::spans() const {
  const std::lock_guard lock(mutex_);
  return spans_;
}

std::string Trace::ToJson() const {
  std::vector<Span> sorted = spans();
  std::ranges::stable_sort(sorted, {}, &Span::start);

  // The format has processes and threads, so each track poses as a named thread.
  std::map<std::string, size_t> thread_ids;
  std::vector<std::string> events;
  for (const Span& span : sorted) {
    const auto [entry, is_new] = thread_ids.try_emplace(span.track, thread_ids.size() + 1);
    const size_t thread_id = entry->second;
    if (is_new) {
      events.push_back(fmt::format(R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":{}}}}})",
                                   thread_id, JsonString(span.track)));
    }
    events.push_back(
        fmt::format(R"({{"ph":"X","pid":1,"tid":{},"name":{},"ts":{:.3f},"dur":{:.3f},"args":{{"work":{}}}}})",
                    thread_id, JsonString(span.name), Microseconds(span.start - sorted.front().start),
                    Microseconds(span.end - span.start), JsonString(span.detail)));
  }
  return fmt::format("{{\"traceEvents\":[\n{}\n]}}\n", fmt::join(events, ",\n"));
}

}  // namespace berth

#include "node/host/log.h"

#include <fmt/chrono.h>

#include <chrono>

namespace berth::node {
namespace {

void Log(std::string_view level, std::string_view message, Json fields) {
  const auto now = std::chrono::system_clock::now();
  const auto thousandths = std::chrono::floor<std::chrono::milliseconds>(now.time_since_epoch()).count() % 1000;
  fields["time"] = fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(now)), thousandths);
  fields["level"] = level;
  fields["message"] = message;
  const std::string line = ToText(fields) + "\n";
  // One write keeps the line whole. A log that cannot be written must not stop the work.
  [[maybe_unused]] const ssize_t count = write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace

void LogInfo(std::string_view message, Json fields) { Log("info", message, std::move(fields)); }

void LogError(const Error& error, Json fields) {
  fields["advice"] = error.advice();
  Log("error", error.summary(), std::move(fields));
}

}  // namespace berth::node

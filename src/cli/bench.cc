#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/open_model.h"
#include "runtime/trace.h"

namespace berth::cli {
namespace {

constexpr size_t kMinRuns = 3;
// Bounds the memory that the timings of a tiny model take.
constexpr size_t kMaxRuns = 1'000'000;

class Stopwatch {
 public:
  double milliseconds() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

double TimeRun(OpenModel& model, const std::vector<Buffer>& arguments, Trace* trace = nullptr) {
  const Stopwatch stopwatch;
  for (const Buffer& result : model.session.Run(model.signature, arguments, trace)) result.ready.Wait();
  return stopwatch.milliseconds();
}

}  // namespace

void Bench(const BenchOptions& options) {
  const Stopwatch reading;
  OpenModel model(options);
  const double read_time = reading.milliseconds();

  Inputs inputs(model.signature, options.inputs);
  inputs.MakeUpMissing();
  const std::vector<Buffer> arguments = inputs.ShareWith(model.device);

  const Stopwatch compiling;
  model.session.Prepare(model.signature, arguments);
  const double compile_time = compiling.milliseconds();
  const double first_run_time = TimeRun(model, arguments);

  std::vector<double> times;
  const Stopwatch running;
  while (times.size() < kMinRuns || (times.size() < kMaxRuns && running.milliseconds() < options.seconds * 1000)) {
    times.push_back(TimeRun(model, arguments));
  }
  std::ranges::sort(times);

  if (!options.trace.empty()) {
    Trace trace;
    TimeRun(model, arguments, &trace);
    WriteFile(options.trace, trace.ToJson());
  }

  fmt::print("device     {} ({})\n", model.device.info().name(), model.device.info().description);
  fmt::print("read       {:10.4f} ms\n", read_time);
  fmt::print("compile    {:10.4f} ms\n", compile_time);
  fmt::print("first run  {:10.4f} ms\n", first_run_time);
  fmt::print("steady     {:10.4f} ms  (median of {} runs; fastest {:.4f}, slowest {:.4f})\n", times[times.size() / 2],
             times.size(), times.front(), times.back());
}

}  // namespace berth::cli

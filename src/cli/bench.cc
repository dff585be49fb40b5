#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "api/devices.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "import/model.h"
#include "runtime/polymorphic_executable.h"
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

double TimeRun(const Executable& executable, const std::vector<Buffer>& arguments, Trace* trace = nullptr) {
  // A second reference keeps the program from overwriting a donated argument, which the next run needs.
  const std::vector<Buffer> shared(arguments.begin(), arguments.end());
  const Stopwatch stopwatch;
  for (const Buffer& result : executable.Run(shared, trace)) result.ready.Wait();
  return stopwatch.milliseconds();
}

}  // namespace

void Bench(const BenchOptions& options) {
  const Devices devices = OpenDevices();
  Device& device = FindDevice(devices, options.device);

  const Stopwatch reading;
  const Module module = ReadModelFile(options.model);
  const double read_time = reading.milliseconds();

  Inputs inputs(module.entry(), options.inputs);
  inputs.MakeUpMissing();
  const std::vector<Buffer> arguments = inputs.ShareWith(device);

  const Stopwatch compiling;
  const std::shared_ptr<const Executable> compiled =
      PolymorphicExecutable(module, device, {.flush_subnormals = options.flush_subnormals}).For(arguments);
  const Executable& executable = *compiled;
  const double compile_time = compiling.milliseconds();
  const double first_run_time = TimeRun(executable, arguments);

  std::vector<double> times;
  const Stopwatch running;
  while (times.size() < kMinRuns || (times.size() < kMaxRuns && running.milliseconds() < options.seconds * 1000)) {
    times.push_back(TimeRun(executable, arguments));
  }
  std::ranges::sort(times);

  if (!options.trace.empty()) {
    Trace trace;
    TimeRun(executable, arguments, &trace);
    WriteFile(options.trace, trace.ToJson());
  }

  fmt::print("device     {} ({})\n", device.info().name(), device.info().description);
  fmt::print("read       {:10.4f} ms\n", read_time);
  fmt::print("compile    {:10.4f} ms\n", compile_time);
  fmt::print("first run  {:10.4f} ms\n", first_run_time);
  fmt::print("steady     {:10.4f} ms  (median of {} runs; fastest {:.4f}, slowest {:.4f})\n", times[times.size() / 2],
             times.size(), times.front(), times.back());
}

}  // namespace berth::cli

#include "node/containers/supervisor.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>

#include "node/allocation/cgroups.h"
#include "node/containers/output.h"
#include "node/containers/pod_plan.h"
#include "node/containers/root_filesystem.h"
#include "node/host/command.h"
#include "node/host/mounts.h"
#include "node/host/signals.h"
#include "node/volumes/sub_path.h"

namespace berth::node {
namespace {

constexpr int kCouldNotStart = 1;
constexpr int kKilled = 128 + SIGKILL;
constexpr milliseconds kFirstPause(100);
constexpr milliseconds kLongestPause = std::chrono::minutes(5);

void EnterNamespaces(const PodPlan& plan) {
  const int flags =
      CLONE_NEWUTS | (plan.uses_host_network ? 0 : CLONE_NEWNET) | (plan.uses_host_ipc ? 0 : CLONE_NEWIPC);
  Check(unshare(flags), "make", "the pod's namespaces");
  Check(sethostname(plan.host_name.data(), plan.host_name.size()), "set", "the pod's host name");
  if (plan.uses_host_network) return;
  const Descriptor probe(Check(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open", "a socket"));
  ifreq loopback = {.ifr_ifrn = {"lo"}};
  loopback.ifr_flags = IFF_UP;
  Check(ioctl(probe.get(), SIOCSIFFLAGS, &loopback), "bring up", "the pod's loopback");
}

struct Run {
  ContainerPlan plan;
  ContainerReport report;
  std::vector<Output> outputs;  // One for both streams, or one each.
  pid_t process = 0;
  Clock::time_point started;
  Deadline due;  // When it is to be started.
  milliseconds pause = kFirstPause;
};

class Supervisor {
 public:
  Supervisor(PodFolder folder, PodPlan plan) : folder_(std::move(folder)), plan_(std::move(plan)) {
    report_.version = plan_.version;
  }

  void RunPod() {
    try {
      Prepare();
      while (true) {
        StartWhatIsDue();
        if (IsOver()) break;
        Report();
        Wait();
      }
    } catch (...) {
      Fail(kCouldNotStart, CurrentError().summary());
    }
    for (const Run& run : runs_) {
      if (report_.status == 0) report_.status = run.report.status;
    }
    if (report_.phase == "Running") report_.phase = report_.status == 0 ? "Succeeded" : "Failed";
    Report();
  }

 private:
  void Prepare() {
    const std::optional<PodReport> earlier = PodReport::Read(plan_.results, plan_.version);
    if (earlier && earlier->phase == "Running" && plan_.restart_policy == "Never") {
      return Fail(kKilled, "the pod was interrupted, and its restartPolicy is Never");
    }
    Report();
    Check(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt", "the containers");
    EnterNamespaces(plan_);
    if (plan_.deadline_seconds > 0) deadline_ = Clock::now() + seconds(plan_.deadline_seconds);
    for (const ContainerPlan& container : plan_.containers) {
      Run& run = runs_.emplace_back(Run{.plan = container, .report = {.name = container.name}, .due = Clock::now()});
      if (plan_.is_foreground) {
        run.outputs.emplace_back(STDOUT_FILENO);
        run.outputs.emplace_back(STDERR_FILENO);
      } else {
        run.outputs.emplace_back(plan_.results / (container.name + ".log"));
      }
    }
  }

  static bool IsActive(const Run& run) { return run.process != 0 || run.due; }
  bool IsOver() const { return std::ranges::none_of(runs_, IsActive); }

  // The runs that may go on now: up to the first init container that has not finished, or else all.
  std::span<Run> Current() {
    const auto blocker = std::ranges::find_if(runs_, [](const Run& run) { return run.plan.is_init && IsActive(run); });
    return {runs_.begin(), blocker == runs_.end() ? blocker : blocker + 1};
  }

  void StartWhatIsDue() {
    for (Run& run : Current()) {
      if (!HasPassed(run.due)) continue;
      run.due.reset();
      run.started = Clock::now();
      try {
        Start(run);
      } catch (const Error& error) {
        report_.message = error.WithContext("container " + run.plan.name).what();
        if (plan_.is_foreground) Fail(kCouldNotStart, report_.message);
        Ended(run, kCouldNotStart);
      }
    }
  }

  Command Runc(const Run& run, const Strings& arguments) const {
    Command command = {{"runc", "--root", folder_.runc_state(), "--log", folder_.bundle(run.plan.name) / "runc.log"}};
    command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
    command.arguments.push_back(run.plan.name);
    return command;
  }

  void Start(Run& run) {
    const ContainerPlan& plan = run.plan;
    const Path bundle = folder_.bundle(plan.name);
    // An earlier supervisor may have been killed at any point.
    KillGroup(plan.group);
    RemoveTree(folder_.runc_state() / plan.name);
    RemoveFile(bundle / "runc.log");
    MakeRoot(plan.image, bundle / "root", folder_.layer(plan.name));
    // Only now, since an init container may have made them.
    for (const SubPathPlan& sub : plan.sub_paths) {
      RemoveTree(sub.target);
      MakeFolders(sub.target.parent_path());
      BindSubPath(sub.volume, sub.sub_path, sub.target);
    }
    {
      const Ledger ledger;
      const Cgroups cgroups(*plan.group.begin(), ledger);
      cgroups.CreateContainer(plan.group, plan.cores.empty() ? cgroups.SharedCpus() : ParseCpuList(plan.cores));
    }

    Command command = Runc(run, {"run", "--detach", "--bundle", bundle, "--pid-file", bundle / "pid"});
    command.output = run.outputs.front().writer();
    command.errors = run.outputs.back().writer();
    if (TryCommand(command).status != 0 || !absl::SimpleAtoi(ReadAttribute(bundle / "pid"), &run.process)) {
      run.process = 0;
      const std::string log = ReadAttribute(bundle / "runc.log");
      throw FailedPrecondition("runc could not start it: {}", log.substr(log.rfind("msg=") + 4))
          .WithAdvice(
              "Check that the image has the command, and that no mountPath needs a new folder in a read-only one.");
    }
    run.report.state = "running";
    if (!is_ending_) report_.message.clear();
  }

  void Ended(Run& run, int status) {
    run.process = 0;
    run.report.state = "ended";
    run.report.status = status;
    for (const Output& output : run.outputs) output.Drain();
    const bool always_restarts = plan_.restart_policy == "Always" && !run.plan.is_init;
    if (is_ending_) return;
    if (always_restarts || (status != 0 && plan_.restart_policy != "Never")) {
      if (Clock::now() - run.started > 2 * kLongestPause) run.pause = kFirstPause;
      run.due = Clock::now() + std::exchange(run.pause, std::min(2 * run.pause, kLongestPause));
      run.report.state = "waiting";
      ++run.report.restarts;
      if (plan_.is_foreground) {
        fmt::print(stderr, "berth: container {} ended with status {} and will restart (restartPolicy: {})\n",
                   run.plan.name, status, plan_.restart_policy);
      }
    } else if (run.plan.is_init && status != 0) {
      Fail(status, fmt::format("init container {} ended with status {}", run.plan.name, status));
    }
  }

  void Reap() {
    int wait_status = 0;
    for (pid_t process = 0; (process = waitpid(-1, &wait_status, WNOHANG)) > 0;) {
      const auto run = std::ranges::find(runs_, process, &Run::process);
      if (run == runs_.end()) continue;
      KillGroup(run->plan.group);  // In the host's PID namespace its children do not end with it.
      TryCommand(Runc(*run, {"delete"}));
      Ended(*run, ExitStatusOf(wait_status));
    }
  }

  void SignalAll(int signal) {
    for (const Run& run : runs_) {
      if (run.process != 0) kill(run.process, signal);
    }
  }

  void End(const std::string& phase) {
    if (std::exchange(is_ending_, true)) return;
    report_.phase = phase;
    for (Run& run : runs_) run.due.reset();
    SignalAll(SIGTERM);
    kill_time_ = Clock::now() + seconds(plan_.grace_seconds);
  }

  void Fail(int status, const std::string& message) {
    if (is_ending_) return;
    report_.status = status;
    report_.message = message;
    End("Failed");
  }

  // Until it is over the pod is running, however it will end.
  void Report() {
    report_.containers.clear();
    for (const Run& run : runs_) report_.containers.push_back(run.report);
    PodReport shown = report_;
    if (!IsOver()) shown.phase = "Running";
    if (std::exchange(last_report_, shown.ToJson()) != shown.ToJson()) shown.Write(plan_.results);
  }

  void ReadRequests() {
    char request = kStopRequest;
    // The pipe ends only in the foreground, when the agent has been killed.
    if (read(STDIN_FILENO, &request, 1) == 0) control_ = -1;
    End("Stopped");
    if (request == kKillRequest) kill_time_ = Clock::now();
  }

  void Wait() {
    std::vector<pollfd> watched = {{control_, POLLIN}, {signals_.descriptor(), POLLIN}};
    std::vector<const Output*> outputs;
    Deadline wake = Earlier(deadline_, kill_time_);
    for (const Run& run : Current()) {
      wake = Earlier(wake, run.due);
      for (const Output& output : run.outputs) {
        watched.push_back({output.reader(), POLLIN});
        outputs.push_back(&output);
      }
    }
    poll(watched.data(), watched.size(), MillisecondsUntil(wake));

    for (size_t i = 0; i < outputs.size(); ++i) {
      if (watched[i + 2].revents != 0) outputs[i]->Drain();
    }
    if (watched[0].revents != 0) ReadRequests();
    while (const std::optional<int> signal = signals_.Next()) {
      if (signal != SIGCHLD) End("Stopped");
    }
    Reap();
    if (HasPassed(deadline_)) {
      deadline_.reset();
      Fail(kKilled, fmt::format("the pod ran past its activeDeadlineSeconds of {}", plan_.deadline_seconds));
    }
    if (HasPassed(kill_time_)) {
      kill_time_.reset();
      SignalAll(SIGKILL);
    }
  }

  const PodFolder folder_;
  const PodPlan plan_;
  const Signals signals_{{SIGCHLD, SIGTERM, SIGINT, SIGHUP}};
  int control_ = STDIN_FILENO;
  std::vector<Run> runs_;
  PodReport report_;
  Json last_report_;
  bool is_ending_ = false;
  Deadline deadline_;
  Deadline kill_time_;
};

}  // namespace

void Supervise(const PodFolder& folder) {
  PodPlan plan = PodPlan::Read(folder);
  if (Check(fork(), "start", "the pod's supervisor") != 0) return;
  Supervisor(folder, std::move(plan)).RunPod();
}

}  // namespace berth::node

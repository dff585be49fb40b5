#include "node/agent/agent.h"

#include <malloc.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <set>

#include "node/containers/launch.h"
#include "node/host/mounts.h"

namespace berth::node {
namespace {

SharedContext OpenContext(const Site& site, const NodeConfig& config, const std::shared_ptr<EventLoop>& events,
                          const std::function<void()>& on_pod_end) {
  site.Open();
  MakeFolders(Ledger::ClaimsFolder());
  const auto ended = std::make_shared<Descriptor>(Check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make", "an event"));
  const EventLoop::Handler handler = events->AddHandler(on_pod_end);
  events->Watch(ended->get(), EPOLLIN | EPOLLET, handler);
  const auto watch_pod = [events, ended, handler](const Descriptor& control) {
    if (control) return events->Watch(control.get(), EPOLLONESHOT, handler);
    eventfd_write(ended->get(), 1);
  };
  return std::make_shared<const Context>(Context{site, config, watch_pod});
}

}  // namespace

Agent::Agent(const Site& site, FileLock lock, const NodeConfig& config, Reconciler::Observer observer)
    : lock_(std::move(lock)),
      context_(OpenContext(site, config, events_,
                           [this] {
                             plan_time_ = Clock::now();
                             VerifySoon();
                           })),
      reconciler_(
          site.records(),
          [this](Identity identity, const Json& record) {
            return RestoreResource(std::move(identity), record, context_);
          },
          std::move(observer)),
      status_server_(site),
      claims_watch_(Ledger::ClaimsFolder(), IN_DELETE),
      mount_table_(Open("/proc/self/mountinfo", O_RDONLY)) {
  events_->OnReadable(reconciler_.descriptor(), [] {});
  events_->OnReadable(status_server_.descriptor(), [this] { status_server_.Answer([this] { return Status(); }); });
  events_->OnReadable(device_events_.descriptor(), [this] {
    if (!device_events_.Take()) return;
    reconciler_.RetryNow(ErrorCode::kNotFound);
    VerifySoon();
  });
  events_->OnReadable(claims_watch_.descriptor(), [this] {
    claims_watch_.Clear();
    reconciler_.RetryNow(ErrorCode::kResourceExhausted);
  });
  events_->Watch(mount_table_.get(), EPOLLPRI, events_->AddHandler([this] { VerifySoon(); }));
}

// Events come in bursts, many of them from the agent's own work, and a check looks at every resource.
void Agent::VerifySoon() { verify_time_ = Earlier(verify_time_, Clock::now() + milliseconds(500)); }

void Agent::SetPods(Pods pods, std::vector<Error> problems) {
  pods_ = std::move(pods);
  problems_ = std::move(problems);
  plan_time_ = Clock::now();
}

void Agent::ReleaseAll() {
  is_releasing_ = true;
  plan_time_ = Clock::now();
}

void Agent::Hurry() const {
  for (const ResourceStatus& status : reconciler_.Statuses()) {
    const Identity& identity = status.resource->identity();
    if (identity.kind == "pod" && !status.is_wanted) HurryPod(site().pod(identity.name));
  }
}

std::optional<PodReport> Agent::ReportOf(const Pod& pod) const {
  return PodReport::Read(site().results(pod.name), pod.version);
}

void Agent::Plan() {
  Reconciler::Resources wanted;
  for (const auto& [name, pod] : is_releasing_ ? Pods() : pods_) {
    if (ReportOf(*pod).value_or(PodReport()).is_finished()) continue;
    const Reconciler::Resources resources = ResourcesOf(pod, context_);
    wanted.insert(wanted.end(), resources.begin(), resources.end());
  }
  has_unfinished_pods_ = !wanted.empty();
  reconciler_.SetWanted(wanted, /*keeps_restored=*/!problems_.empty() && !is_releasing_);
}

// A report must outlast its pod for as long as the manifest stays, or a finished pod would run again.
void Agent::ForgetOldResults() const {
  if (is_releasing_ || !problems_.empty()) return;
  std::set<Path> needed;
  for (const auto& [name, pod] : pods_) needed.insert(site().results(name));
  for (const ResourceStatus& status : reconciler_.Statuses()) {
    if (status.resource->identity().kind == "pod") needed.insert(site().results(status.resource->identity().name));
  }
  for (const std::string& name : ListFolder(site().all_results())) {
    if (!needed.contains(site().all_results() / name)) RemoveTree(site().all_results() / name);
  }
}

void Agent::RunUntil(absl::FunctionRef<bool()> is_done, Deadline deadline) {
  while (true) {
    try {
      if (HasPassed(plan_time_)) {
        plan_time_ = Clock::now() + milliseconds(100);  // In case a report cannot be read just now.
        Plan();
        plan_time_.reset();
        VerifySoon();
      }
      if (HasPassed(verify_time_)) {
        verify_time_.reset();
        reconciler_.Verify();
        ForgetOldResults();
        malloc_trim(0);
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kSystem) throw;
      VerifySoon();
    }
    const Deadline step_time = reconciler_.Step();
    if (!plan_time_ && is_done()) return;
    const Deadline own_time = Earlier(plan_time_, verify_time_);
    events_->Wait(Earlier(Earlier(step_time, own_time), HasPassed(deadline) ? Deadline() : deadline));
  }
}

Json Agent::Status() const {
  std::map<std::string, PodReport> reports;
  for (const auto& [name, pod] : pods_) reports[name] = ReportOf(*pod).value_or(PodReport{.phase = "Pending"});
  return DescribeAgent(site(), reconciler_.Statuses(), reports, problems_);
}

void CheckSharedVolumes(const Pod& pod, std::map<std::string, std::string>& seen) {
  for (const PodVolume& volume : pod.volumes) {
    const auto* attachment = std::get_if<Attachment>(&volume.source);
    if (attachment == nullptr) continue;
    const std::string version = VersionOf(attachment->spec);
    if (seen.emplace(attachment->spec.name, version).first->second == version) continue;
    throw InvalidArgument("pod {}: another pod uses the volume {} with other settings", pod.name, attachment->spec.name)
        .WithAdvice("Give both the same SELinux label, filesystem, portals and readOnly.");
  }
}

}  // namespace berth::node

#include <sys/inotify.h>

#include <set>

#include "node/agent/manifest_folder.h"
#include "node/berthd/commands.h"
#include "node/berthd/foreground.h"
#include "node/host/log.h"

namespace berth::node {
namespace {

// Something that goes on failing in the same way is logged once.
class ChangeLog {
 public:
  void operator()(const ResourceStatus& status) {
    const Identity& identity = status.resource->identity();
    const std::string state = StateName(status);
    if (std::exchange(last_[identity.key()], state + status.waiting_for) == state + status.waiting_for) return;
    if (status.state == State::kAbsent) last_.erase(identity.key());
    const Json fields = {{"kind", identity.kind}, {"name", identity.name}, {"state", state}};
    if (status.error) return LogError(*status.error, fields);
    LogInfo(status.waiting_for.empty() ? state : "waiting for " + status.waiting_for, fields);
  }

 private:
  std::map<std::string, std::string> last_;
};

class Daemon {
 public:
  Daemon(const DaemonOptions& options, const Site& site, FileLock lock, const Signals& signals)
      : watch_(options.manifests, IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_CREATE),
        manifests_(std::filesystem::absolute(options.manifests), site.state_folder),
        agent_(site, std::move(lock), NodeConfig::Load(), ChangeLog()) {
    agent_.events().OnReadable(watch_.descriptor(), [this] {
      ++changes_;
      watch_.Clear();
    });
    agent_.events().OnReadable(signals.descriptor(), [this, &signals] {
      while (const std::optional<int> number = signals.Next()) {
        ++(number == SIGHUP ? changes_ : stop_signals_);
        if (number == SIGHUP) agent_.RetryNow();
        if (stop_signals_ == 2) agent_.Hurry();
      }
    });
  }

  void Serve() {
    while (stop_signals_ == 0) {
      const Deadline reread = Read();
      agent_.RunUntil([&] { return changes_ > 0 || stop_signals_ > 0 || HasPassed(reread); }, reread);
    }
  }

  void Release() {
    agent_.ReleaseAll();
    agent_.RunUntil([&] { return agent_.reconciler().is_empty() || stop_signals_ > 2; });
    if (agent_.reconciler().is_empty()) agent_.site().Close();
  }

 private:
  // Returns when to read again although nothing has changed.
  Deadline Read() {
    changes_ = 0;
    const size_t pod_count = manifests_.pods().size();
    ManifestFolder before = manifests_;
    manifests_.Read();
    if (manifests_.pods().size() < pod_count) {
      // Some editors save by moving the file away and writing a new one. That must not end its pods.
      std::this_thread::sleep_for(milliseconds(100));
      manifests_ = std::move(before);
      manifests_.Read();
    }
    agent_.SetPods(manifests_.pods(), manifests_.problems());
    Deadline reread;
    std::set<std::string> summaries;
    for (const Error& problem : manifests_.problems()) {
      if (!logged_.contains(problem.summary())) LogError(problem);
      summaries.insert(problem.summary());
      if (problem.code() == ErrorCode::kSystem) reread = Clock::now() + seconds(1);
    }
    logged_ = std::move(summaries);
    return reread;
  }

  FolderWatch watch_;
  ManifestFolder manifests_;
  Agent agent_;
  int changes_ = 0;
  int stop_signals_ = 0;
  std::set<std::string> logged_;
};

}  // namespace

void RunDaemon(const DaemonOptions& options) {
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  const Site site = Site::ForDaemon(OpenStateFolder(options.state_folder));
  FileLock lock = site.TryLock();
  if (!lock) {
    throw FailedPrecondition("another berthd is using {}", site.state_folder.string())
        .WithAdvice("Stop it, or give this one another --state-dir.");
  }
  Daemon daemon(options, site, std::move(lock), signals);
  LogInfo("started", {{"manifests", options.manifests}, {"stateFolder", site.state_folder}});
  daemon.Serve();
  if (!options.leaves_pods_running) daemon.Release();
  LogInfo("stopped");
}

}  // namespace berth::node

// A reconciler with the events that wake it. `berth up`, `berth down` and the daemon are each a loop around one.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <memory>
#include <optional>

#include "node/agent/device_events.h"
#include "node/agent/event_loop.h"
#include "node/agent/pod_resources.h"
#include "node/agent/status.h"
#include "node/containers/pod_plan.h"

namespace berth::node {

using Pods = std::map<std::string, std::shared_ptr<const Pod>>;

class Agent {
 public:
  // Whatever an earlier agent left at the site is uncertain. `lock` is from Site::TryLock.
  Agent(const Site& site, FileLock lock, const NodeConfig& config, Reconciler::Observer observer);

  // `problems` are those of the manifests, which `berth status` shows. A pod that has finished is released.
  void SetPods(Pods pods, std::vector<Error> problems = {});
  // Releases everything, and keeps the pods' reports.
  void ReleaseAll();
  // Ends every pause between attempts.
  void RetryNow() { reconciler_.RetryNow(std::nullopt); }
  // Kills the containers that have been asked to stop.
  void Hurry() const;

  // Works and sleeps until `is_done`, which it asks after every event and at `deadline`.
  void RunUntil(absl::FunctionRef<bool()> is_done, Deadline deadline = {});

  EventLoop& events() { return *events_; }
  const Reconciler& reconciler() const { return reconciler_; }
  const Site& site() const { return context_->site; }
  bool has_unfinished_pods() const { return has_unfinished_pods_; }
  std::optional<PodReport> ReportOf(const Pod& pod) const;

 private:
  void Plan();
  void ForgetOldResults() const;
  void VerifySoon();
  Json Status() const;

  FileLock lock_;
  // Shared with the threads of operations.
  std::shared_ptr<EventLoop> events_ = std::make_shared<EventLoop>();
  SharedContext context_;
  Reconciler reconciler_;
  StatusServer status_server_;
  DeviceEvents device_events_;
  FolderWatch claims_watch_;
  Descriptor mount_table_;

  Pods pods_;
  std::vector<Error> problems_;
  bool is_releasing_ = false;
  bool has_unfinished_pods_ = false;
  Deadline plan_time_;
  Deadline verify_time_;
};

// Throws if two pods describe one volume differently. `seen` has the volumes of the pods that were checked before.
void CheckSharedVolumes(const Pod& pod, std::map<std::string, std::string>& seen);

}  // namespace berth::node

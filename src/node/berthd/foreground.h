// An agent in a terminal: it says what is slow, gives up on what will not pass, and ends on a signal.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "node/agent/agent.h"
#include "node/host/signals.h"

namespace berth::node {

class Foreground {
 public:
  Foreground(const Site& site, FileLock lock, const NodeConfig& config, const Signals& signals);

  // Returns when the pods have finished, or on a signal. `patience` is how long to wait for a missing device.
  void Run(const Pods& pods, Clock::duration patience);
  // Throws if something cannot be released. It then stays recorded, for `berth down`.
  void Release();

  const Agent& agent() const { return agent_; }
  // The first that arrived, or zero.
  int signal() const { return signal_; }

 private:
  void Observe(const ResourceStatus& status);
  void OnSignal(int number);

  Agent agent_;
  int signal_ = 0;
  int signal_count_ = 0;
  Clock::duration patience_ = {};
  std::optional<Error> failure_;
  std::map<std::string, Clock::time_point> failing_since_;
  std::map<std::string, std::string> last_said_;
  std::set<std::string> ever_ready_;
};

// Releases what was left by each agent of the state folder that is no longer running. The daemon's pods are meant to
// outlive it, so they are left unless `includes_daemon`. Returns what could not be released.
std::vector<Error> ReleaseAbandoned(const Path& state_folder, bool includes_daemon, const Signals& signals);

}  // namespace berth::node

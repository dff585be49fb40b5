// An agent's place on the machine.
//
//   STATE/volumes/NAME.img         volumes that Berth made, which stay until they are deleted by command
//   STATE/results/AGENT/POD/       a pod's report and logs
//   STATE/agents/AGENT/            all that is set up now, which goes when the agent has released it
//     records/  volumes/NAME/  pods/POD/  status.sock
//
// A state folder can have several agents: the daemon, and one for each `berth up`.
#pragma once

#include <string>
#include <vector>

#include "node/containers/pod_folder.h"
#include "node/host/ledger.h"

namespace berth::node {

inline constexpr std::string_view kUsualStateFolder = "/var/lib/berth";

struct Site {
  Path state_folder;
  std::string agent;

  Path folder() const { return state_folder / "agents" / agent; }
  Path records() const { return folder() / "records"; }
  Path socket() const { return folder() / "status.sock"; }
  Path volume(const std::string& name) const { return folder() / "volumes" / FileNameFor(name); }
  PodFolder pod(const std::string& name) const;
  Path all_results() const { return state_folder / "results" / agent; }
  Path results(const std::string& pod) const;
  Holder holder(const std::string& name) const { return {state_folder, agent, name}; }

  // Whether it is a command in the foreground, whose pods end with it.
  bool is_foreground() const { return agent.starts_with("up-"); }
  static Site ForCommand(const Path& state_folder, const std::string& name);
  static Site ForDaemon(const Path& state_folder) { return {state_folder, "daemon"}; }

  // One process at a time has a site. False if another does.
  FileLock TryLock() const;
  // Makes its folder, and lists it for `berth status`.
  void Open() const;
  // Removes its folder. For when nothing is left set up.
  void Close() const;

  bool operator==(const Site&) const = default;
};

// Absolute, without links and without a final slash, whether or not it exists.
Path TrueName(const Path& folder);
// Makes the folder if need be, and returns its one true name. Throws unless it is root's alone to change.
Path OpenStateFolder(const Path& folder);

std::vector<Site> SitesIn(const Path& state_folder);
// Those in the usual state folder, and any others that have been opened since the boot.
std::vector<Site> AllSites(bool includes_deleted = false);

}  // namespace berth::node

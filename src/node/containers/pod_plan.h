// What the agent tells a pod's supervisor, and what the supervisor reports.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node/containers/pod_folder.h"

namespace berth::node {

struct SubPathPlan {
  Path volume;
  Path sub_path;
  Path target;
};

struct ContainerPlan {
  std::string name;
  bool is_init = false;
  Path image;
  Path group;
  std::string cores;  // Empty for the shared ones.
  std::vector<SubPathPlan> sub_paths;
};

struct PodPlan {
  std::string version;
  std::string restart_policy;
  int64_t grace_seconds = 0;
  int64_t deadline_seconds = 0;
  std::string host_name;
  bool uses_host_network = false;
  bool uses_host_ipc = false;
  // Output goes to the supervisor's own streams instead of to logs, and a container that cannot start fails the pod.
  bool is_foreground = false;
  Path results;  // The folder for its report and its logs, which outlives the pod.
  std::vector<ContainerPlan> containers;

  void Write(const PodFolder& folder) const;
  static PodPlan Read(const PodFolder& folder);
};

struct ContainerReport {
  std::string name;
  std::string state = "waiting";  // Then "running" and "ended".
  int status = 0;
  int restarts = 0;
};

struct PodReport {
  std::string version;
  std::string phase = "Running";  // Then "Succeeded", "Failed", or "Stopped" if it was asked to end.
  int status = 0;                 // Of the first container that failed.
  std::string message;
  std::vector<ContainerReport> containers;

  bool is_finished() const { return phase == "Succeeded" || phase == "Failed"; }
  Json ToJson() const;
  void Write(const Path& results) const;
  // Nothing unless there is one for this version of the pod.
  static std::optional<PodReport> Read(const Path& results, const std::string& version);
};

// The bytes that the agent writes to the pod's control pipe.
inline constexpr char kStopRequest = 's';
inline constexpr char kKillRequest = 'k';

}  // namespace berth::node

// A Pod, with everything that it refers to looked up.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "node/allocation/qos.h"
#include "node/volumes/pod_local.h"
#include "node/volumes/volume_spec.h"

namespace berth::node {

struct Security {
  std::optional<int64_t> user;
  std::optional<int64_t> group;
  bool is_privileged = false;
  bool may_gain_privileges = true;
  bool has_read_only_root = false;
  bool filters_system_calls = false;
  Strings added_capabilities;
  Strings dropped_capabilities;
  // SELinux labels, which are empty unless they were asked for.
  std::string process_label;
  std::string file_label;
};

struct VolumeMount {
  enum class Propagation { kNone, kFromHost, kBothWays };

  std::string volume;
  Path path;
  Path sub_path;
  bool is_device = false;
  bool is_read_only = false;
  Propagation propagation = Propagation::kNone;
};

struct Container {
  std::string name;
  bool is_init = false;
  Path image;  // An unpacked root. Empty for the host's programs.
  // These two can hold secrets, so they are never shown.
  Strings arguments;
  std::map<std::string, std::string> environment;
  Strings arguments_as_written;
  Path working_folder;
  std::vector<VolumeMount> mounts;
  Demand demand;
  Security security;
};

struct HostPath {
  Path path;
  std::string type;
};

// A volume with a life of its own, which pods can share.
struct Attachment {
  VolumeSpec spec;
  bool is_for_one_pod = false;
};

struct PodVolume {
  std::string name;
  std::variant<EmptyFolder, HostPath, ProjectedFiles, Attachment> source;
  bool is_read_only = false;
};

struct Pod {
  std::string name;     // With its namespace: "default/train".
  std::string version;  // Changes when its spec or one of its persistent volumes does.
  std::string host_name;
  std::string restart_policy;
  int64_t grace_seconds = 0;
  int64_t deadline_seconds = 0;  // Zero for none.
  bool uses_host_network = false;
  bool uses_host_ipc = false;
  bool uses_host_pids = false;
  std::optional<GroupOwnership> ownership;
  std::vector<int64_t> supplemental_groups;
  std::vector<Container> containers;  // The init containers come first.
  std::vector<PodVolume> volumes;     // Only those that a container uses.

  const PodVolume& volume(const std::string& name) const;
  std::vector<Demand> demands() const;
};

}  // namespace berth::node

// The subcommands of `berthd`, which `berth` passes on to it. Each throws if its work fails.
#pragma once

#include <string>

namespace berth::node {

struct UpOptions {
  std::string manifest;
  std::string state_folder;
  bool is_dry_run = false;
  double timeout_seconds = 120;
};

struct DaemonOptions {
  std::string manifests;
  std::string state_folder;
  bool leaves_pods_running = false;
};

struct VolumeOptions {
  std::string manifest;
  std::string name;
  std::string state_folder;
};

// Returns the workload's status.
int Up(const UpOptions& options);
void Down(const std::string& state_folder);
void RunDaemon(const DaemonOptions& options);

// Of every agent on the machine, if `state_folder` is empty.
void ShowStatus(const std::string& state_folder, bool as_json);

void ListDevices(bool as_json);
// `action` is "disable", "enable" or "refresh".
void ChangeDevice(const std::string& action, const std::string& name);

void ListVolumes(const std::string& state_folder);
void DeleteVolume(const VolumeOptions& options);
void FormatVolume(const VolumeOptions& options);
void ReleaseVolume(const VolumeOptions& options);

}  // namespace berth::node

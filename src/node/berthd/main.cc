// The `berthd` program: its arguments and its exit status. With a subcommand it is the agent's side of `berth`.

#include <malloc.h>
#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "base/error.h"
#include "node/agent/site.h"
#include "node/berthd/commands.h"
#include "node/containers/supervisor.h"

namespace berth::node {
namespace {

enum ExitStatus { kDone = 0, kFailed = 1, kWrongUsage = 2 };

void AddStateOption(CLI::App& command, std::string& folder) {
  folder = kUsualStateFolder;
  command.add_option("--state-dir", folder, "Where volumes and the agent's records are kept")
      ->type_name("DIR")
      ->capture_default_str();
}

class CommandLine {
 public:
  explicit CommandLine(const std::string& program)
      : app_("Gives pods their volumes and devices, and runs them.", program) {
    app_.set_version_flag("--version", program + " " BERTH_VERSION);
    app_.require_subcommand(0, 1);
    AddDaemon();
    AddPodCommands();
    AddDeviceCommands();
    AddVolumeCommands();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);  // It calls the chosen command.
    } catch (const CLI::Success& help_or_version) {
      app_.exit(help_or_version);
    } catch (const CLI::ParseError& error) {
      std::string command = app_.get_name();
      for (const CLI::App* chosen : app_.get_subcommands()) command += " " + chosen->get_name();
      std::fprintf(stderr, "%s: %s\n  advice: See `%s --help`.\n", app_.get_name().c_str(), error.what(),
                   command.c_str());
      return kWrongUsage;
    }
    if (std::fflush(stdout) != 0) throw SystemError(errno, "cannot write to standard output");
    return status_;
  }

 private:
  void AddDaemon() {
    app_.add_option("--manifests", daemon_.manifests, "Run the Pods of the files in this folder, and follow changes")
        ->type_name("DIR");
    app_.add_flag("--leave-running", daemon_.leaves_pods_running, "On a signal, end without stopping the pods");
    AddStateOption(app_, daemon_.state_folder);
    app_.callback([this] {
      if (!app_.get_subcommands().empty()) return;
      if (daemon_.manifests.empty()) throw CLI::RequiredError("--manifests");
      RunDaemon(daemon_);
    });
    app_.parse_complete_callback([this] {
      if (!app_.get_subcommands().empty() && !app_.parse_order().empty())
        throw CLI::ParseError("options go after the command", kWrongUsage);
    });
  }

  void AddPodCommands() {
    CLI::App& up = *app_.add_subcommand("up", "Run a Pod with its volumes and devices, then release them");
    up.add_option("FILE", up_.manifest, "Kubernetes documents, in YAML or JSON")->required();
    AddStateOption(up, up_.state_folder);
    up.add_flag("--dry-run", up_.is_dry_run, "Print the plan and change nothing");
    up.add_option("--timeout", up_.timeout_seconds, "How long to wait for a device that is missing")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.0, 1e9))
        ->capture_default_str();
    up.callback([this] { status_ = Up(up_); });

    CLI::App& down = *app_.add_subcommand("down", "Release what killed agents have left");
    AddStateOption(down, state_folder_);
    down.callback([this] { Down(state_folder_); });

    CLI::App& status = *app_.add_subcommand("status", "Show each pod, volume and device, and what it waits for");
    status.add_option("--state-dir", status_folder_, "Only the agents of this folder")->type_name("DIR");
    status.add_flag("--json", as_json_, "Print JSON instead of tables");
    status.callback([this] { ShowStatus(status_folder_, as_json_); });

    // The agent starts this one itself.
    CLI::App& supervise = *app_.add_subcommand("supervise")->group("");
    supervise.add_option("FOLDER", name_)->required();
    supervise.callback([this] { Supervise(PodFolder(name_)); });
  }

  void AddDeviceCommands() {
    CLI::App& devices = *app_.add_subcommand("devices", "List disks and accelerators");
    devices.add_flag("--json", as_json_, "Print JSON instead of tables");
    devices.callback([this] { ListDevices(as_json_); });

    CLI::App& device = *app_.add_subcommand("device", "Change a device's state")->require_subcommand(1);
    const auto add = [&](const std::string& action, const std::string& summary) {
      CLI::App& command = *device.add_subcommand(action, summary);
      command.add_option("NAME", name_, "As `berth devices` shows it, or its path in /dev")->required();
      command.callback([this, action] { ChangeDevice(action, name_); });
    };
    add("disable", "Hand it out no more. Its present holder keeps it");
    add("enable", "Hand it out again");
    add("refresh", "Read its size and state again");
  }

  void AddVolumeCommands() {
    CLI::App& volume =
        *app_.add_subcommand("volume", "List, delete, format or take over volumes")->require_subcommand(1);
    const auto add = [&](const std::string& action, const std::string& summary) -> CLI::App& {
      CLI::App& command = *volume.add_subcommand(action, summary);
      AddStateOption(command, volume_.state_folder);
      if (action == "format" || action == "release") {
        command.add_option("MANIFEST", volume_.manifest, "The file that describes the volume")->required();
      }
      if (action != "list") command.add_option("NAME", volume_.name, "The volume")->required();
      return command;
    };
    add("list", "List the volumes that Berth has made").callback([this] { ListVolumes(volume_.state_folder); });
    add("delete", "Delete a volume that Berth made, with its data").callback([this] { DeleteVolume(volume_); });
    add("format", "Erase a volume and give it an empty filesystem").callback([this] { FormatVolume(volume_); });
    add("release", "End a dead machine's hold on an iSCSI volume").callback([this] { ReleaseVolume(volume_); });
  }

  CLI::App app_;
  DaemonOptions daemon_;
  UpOptions up_;
  VolumeOptions volume_;
  std::string state_folder_;
  std::string status_folder_;
  std::string name_;
  bool as_json_ = false;
  int status_ = kDone;
};

}  // namespace
}  // namespace berth::node

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  umask(022);
  mallopt(M_ARENA_MAX, 1);  // Each operation has a thread, and an arena for each would stay resident.
  const std::string program = std::string_view(argv[0]) == "berth" ? "berth" : "berthd";
  int status = berth::node::kFailed;
  try {
    status = berth::node::CommandLine(program).Run(argc, argv);
  } catch (...) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", program.c_str(), berth::CurrentError().what());
  }
  // A thread may be stuck on a device, so static objects must not be destroyed under it.
  std::_Exit(status);
}

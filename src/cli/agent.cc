#include "cli/agent.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/error.h"

namespace berth::cli {
namespace {

// The one beside this program, which is of the same build, or else a name to look for on PATH.
std::string AgentProgram() {
  std::error_code ignored;
  const std::filesystem::path beside =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "berthd";
  return beside.is_absolute() && std::filesystem::exists(beside, ignored) ? beside.string() : "berthd";
}

}  // namespace

void HandOverToAgent(int argc, char** argv) {
  if (argc < 2 || std::ranges::count(kAgentCommands, argv[1], &AgentCommand::name) == 0) return;
  std::string name = "berth";
  argv[0] = name.data();
  execvp(AgentProgram().c_str(), argv);
  throw SystemError(errno, fmt::format("`berth {}` needs the node agent, and cannot run berthd", argv[1]))
      .WithAdvice("The Python package has only the runtime. Build the agent with `make`, and put build/bin on PATH.");
}

std::optional<std::string> AskAgentForDevices(bool as_json) {
  std::array<int, 2> ends = {};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw SystemError(errno, "cannot make a pipe");
  const absl::Cleanup close_reader = [&] { close(ends[0]); };
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  const std::array<const char*, 4> arguments = {"berth", "devices", as_json ? "--json" : nullptr, nullptr};
  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, AgentProgram().c_str(), &actions, nullptr, const_cast<char**>(arguments.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (failure != 0) return std::nullopt;

  std::string text;
  std::array<char, 4096> chunk;
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(read(ends[0], chunk.data(), chunk.size()))) > 0;) {
    text.append(chunk.data(), count);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status == 0 ? std::optional(text) : std::nullopt;
}

}  // namespace berth::cli

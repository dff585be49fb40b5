#include "node/host/command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>

namespace berth::node {
namespace {

std::string SearchPath() {
  const char* path = std::getenv("PATH");
  return fmt::format("{}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", path != nullptr ? path : "");
}

std::string PackageOf(const std::string& program) {
  if (program == "iscsiadm") return "open-iscsi";
  if (program.starts_with("multipath")) return "multipath-tools";
  if (program.find("xfs") != std::string::npos) return "xfsprogs";
  return program == "runc" ? program : "e2fsprogs";
}

std::vector<char*> PointersTo(const Strings& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// posix_spawn cannot tie the child's life to its parent's. After the fork only system calls are safe.
pid_t Spawn(const Path& program, const Strings& arguments, const std::array<int, 3>& streams) {
  const Strings environment = {"PATH=" + SearchPath(), "LC_ALL=C"};
  const std::vector<char*> argument_pointers = PointersTo(arguments);
  const std::vector<char*> environment_pointers = PointersTo(environment);
  const pid_t parent = getpid();
  const pid_t child = Check(fork(), "start", program);
  if (child != 0) return child;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(127);
  setsid();  // Ctrl-C is for the agent, which ends things in order.
  for (int i = 0; i < 3; ++i) dup2(streams[i], i);
  close_range(3, ~0U, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGPIPE, SIG_DFL);
  execve(program.c_str(), argument_pointers.data(), environment_pointers.data());
  _exit(127);
}

// Collects output until the child ends. Returns false if the deadline came first.
bool Follow(pid_t child, const Descriptor& printed, Deadline deadline, std::string& output) {
  const Descriptor process(Check(syscall(SYS_pidfd_open, child, 0), "watch", "a child process"));
  fcntl(printed.get(), F_SETFL, O_NONBLOCK);
  std::array<pollfd, 2> watched = {{{process.get(), POLLIN}, {printed.get(), POLLIN}}};
  while (watched[0].revents == 0) {
    if (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), MillisecondsUntil(deadline))) == 0) return false;
    while (ReadSome(printed, output, "a command's output")) continue;
  }
  return true;
}

}  // namespace

Path RequireProgram(const std::string& name) {
  if (name.starts_with('/')) return name;
  for (const std::string& folder : Strings(absl::StrSplit(SearchPath(), ':'))) {
    Path program = Path(folder) / name;
    if (program.is_absolute() && access(program.c_str(), X_OK) == 0) return program;
  }
  throw FailedPrecondition("{} is not installed", name)
      .WithAdvice(fmt::format("Install it. On Debian: apt-get install {}", PackageOf(name)));
}

CommandResult TryCommand(const Command& command) {
  const std::string& name = command.arguments.front();
  const Path program = RequireProgram(name);
  const Descriptor nothing = Open("/dev/null", O_RDONLY);
  const Pipe printed = MakePipe();
  const auto given_or = [](int given, const Descriptor& usual) { return given >= 0 ? given : usual.get(); };
  const pid_t child = Spawn(program, command.arguments,
                            {given_or(command.input, nothing), given_or(command.output, printed.writer),
                             given_or(command.errors, printed.writer)});

  CommandResult result;
  int wait_status = 0;
  try {
    if (!Follow(child, printed.reader, Clock::now() + command.deadline, result.output)) {
      throw Error(ErrorCode::kSystem, fmt::format("{} did not finish in {} s", name, command.deadline.count()))
          .WithAdvice("Check that the device or service it works on responds, and see the kernel's log.");
    }
  } catch (...) {
    // A child that is stuck in the kernel keeps this thread waiting, and so nothing else touches its device.
    kill(child, SIGKILL);
    waitpid(child, &wait_status, 0);
    throw;
  }
  Check(TEMP_FAILURE_RETRY(waitpid(child, &wait_status, 0)), "wait for", name);
  result.status = ExitStatusOf(wait_status);
  return result;
}

std::string RunCommand(const Command& command) {
  CommandResult result = TryCommand(command);
  if (result.status != 0) throw CommandError(command, result);
  return std::move(result.output);
}

Error CommandError(const Command& command, const CommandResult& result) {
  constexpr size_t kLongest = 400;
  const std::string said = absl::StrReplaceAll(absl::StripAsciiWhitespace(result.output), {{"\n", " "}});
  return Error(ErrorCode::kSystem, fmt::format("`{}` failed with status {}: {}", fmt::join(command.arguments, " "),
                                               result.status, said.substr(0, kLongest)))
      .WithAdvice("Correct what that program reports, and try again.");
}

int ExitStatusOf(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace berth::node

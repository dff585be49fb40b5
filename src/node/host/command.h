// Running the few programs that have no library: an argument list and a deadline, and never a shell.
#pragma once

#include <string>

#include "node/host/descriptor.h"
#include "node/host/waiting.h"

namespace berth::node {

struct Command {
  Strings arguments;  // The first is the program.
  seconds deadline = seconds(120);
  // Descriptors for its standard streams. By default it reads nothing, and what it prints is collected.
  int input = -1;
  int output = -1;
  int errors = -1;
};

struct CommandResult {
  int status = 0;  // 128 + N after signal N.
  std::string output;
};

// Looks on PATH and in the system's folders. The error names the package that has it.
Path RequireProgram(const std::string& name);

// Throws if the program is missing or overruns its deadline. It dies with the caller, so that one left by a killed
// agent cannot race with the next agent.
CommandResult TryCommand(const Command& command);
// Also throws if its status is not zero.
std::string RunCommand(const Command& command);
Error CommandError(const Command& command, const CommandResult& result);

// What a shell would report for a status from wait(2).
int ExitStatusOf(int wait_status);

}  // namespace berth::node

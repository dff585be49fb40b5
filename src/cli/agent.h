// The subcommands that belong to the node agent. `berth` links nothing of it, and runs its program instead.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace berth::cli {

struct AgentCommand {
  std::string_view name;
  std::string_view summary;
};

inline constexpr auto kAgentCommands = std::to_array<AgentCommand>({
    {"up", "Run a Pod with its volumes and devices, then release them"},
    {"down", "Release what killed agents have left"},
    {"status", "Show each pod, volume and device, and what it waits for"},
    {"device", "Disable, enable or refresh a disk or an accelerator"},
    {"volume", "List, delete, format or take over volumes"},
});

// Replaces this process with the agent if the arguments start with one of its commands, and otherwise returns.
void HandOverToAgent(int argc, char** argv);

// The agent's list of disks and accelerators. Nothing if it is not installed, or has failed and said why.
std::optional<std::string> AskAgentForDevices(bool as_json);

}  // namespace berth::cli

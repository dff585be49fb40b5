#include "node/containers/capabilities.h"

#include <sys/prctl.h>

#include <algorithm>
#include <array>

namespace berth::node {
namespace {

struct Capability {
  std::string_view name;
  bool is_usual = false;
};

// In the order of their numbers.
constexpr auto kCapabilities = std::to_array<Capability>({
    {"CAP_CHOWN", true},
    {"CAP_DAC_OVERRIDE", true},
    {"CAP_DAC_READ_SEARCH"},
    {"CAP_FOWNER", true},
    {"CAP_FSETID", true},
    {"CAP_KILL", true},
    {"CAP_SETGID", true},
    {"CAP_SETUID", true},
    {"CAP_SETPCAP", true},
    {"CAP_LINUX_IMMUTABLE"},
    {"CAP_NET_BIND_SERVICE", true},
    {"CAP_NET_BROADCAST"},
    {"CAP_NET_ADMIN"},
    {"CAP_NET_RAW", true},
    {"CAP_IPC_LOCK"},
    {"CAP_IPC_OWNER"},
    {"CAP_SYS_MODULE"},
    {"CAP_SYS_RAWIO"},
    {"CAP_SYS_CHROOT", true},
    {"CAP_SYS_PTRACE"},
    {"CAP_SYS_PACCT"},
    {"CAP_SYS_ADMIN"},
    {"CAP_SYS_BOOT"},
    {"CAP_SYS_NICE"},
    {"CAP_SYS_RESOURCE"},
    {"CAP_SYS_TIME"},
    {"CAP_SYS_TTY_CONFIG"},
    {"CAP_MKNOD", true},
    {"CAP_LEASE"},
    {"CAP_AUDIT_WRITE", true},
    {"CAP_AUDIT_CONTROL"},
    {"CAP_SETFCAP", true},
    {"CAP_MAC_OVERRIDE"},
    {"CAP_MAC_ADMIN"},
    {"CAP_SYSLOG"},
    {"CAP_WAKE_ALARM"},
    {"CAP_BLOCK_SUSPEND"},
    {"CAP_AUDIT_READ"},
    {"CAP_PERFMON"},
    {"CAP_BPF"},
    {"CAP_CHECKPOINT_RESTORE"},
});

size_t NumberOf(const std::string& name) {
  return std::ranges::find(kCapabilities, name, &Capability::name) - kCapabilities.begin();
}

}  // namespace

bool IsCapability(const std::string& name) { return NumberOf(name) < kCapabilities.size(); }

bool HasCapability(const std::string& name) { return prctl(PR_CAPBSET_READ, NumberOf(name)) == 1; }

Strings CapabilitiesFor(const Security& security) {
  const auto is_added = [&](const std::string& name) {
    return std::ranges::count(security.added_capabilities, name) > 0;
  };
  const auto is_dropped = [&](const std::string& name) {
    return std::ranges::count(security.dropped_capabilities, name) > 0;
  };
  Strings names;
  for (const Capability& capability : kCapabilities) {
    const std::string name(capability.name);
    const bool is_implied = (capability.is_usual || is_added("ALL")) && !is_dropped("ALL");
    const bool is_asked_for = is_added(name) && !is_dropped(name);
    if (is_asked_for && !HasCapability(name)) {
      throw FailedPrecondition("the agent lacks {}, so it cannot give it to a container", name)
          .WithAdvice("Leave it out of capabilities.add, or start the agent with it.");
    }
    const bool is_given = security.is_privileged || is_asked_for || (is_implied && !is_dropped(name));
    if (is_given && HasCapability(name)) names.push_back(name);
  }
  return names;
}

}  // namespace berth::node

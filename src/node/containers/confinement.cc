#include "node/containers/confinement.h"

#include <sched.h>

#include <algorithm>

#include "node/containers/capabilities.h"

namespace berth::node {
namespace {

// RuntimeDefault. It refuses the calls that open large parts of the kernel to a process without capabilities.
Json SystemCallFilter(const Strings& capabilities) {
  Json rules = Json::array();
  const auto refuse = [&](const Strings& names, int error_number) -> Json& {
    rules.push_back({{"names", names}, {"action", "SCMP_ACT_ERRNO"}, {"errnoRet", error_number}});
    return rules.back();
  };
  refuse({"add_key", "keyctl", "request_key", "userfaultfd", "io_uring_setup"}, EPERM);
  if (std::ranges::count(capabilities, "CAP_SYS_ADMIN") == 0) {
    refuse({"bpf", "perf_event_open", "setns", "unshare"}, EPERM);
    refuse({"clone"}, EPERM)["args"].push_back(
        {{"index", 0}, {"value", CLONE_NEWUSER}, {"valueTwo", CLONE_NEWUSER}, {"op", "SCMP_CMP_MASKED_EQ"}});
    // A filter cannot see its flags. Told that it does not exist, libc uses clone.
    refuse({"clone3"}, ENOSYS);
  }
  return {{"defaultAction", "SCMP_ACT_ALLOW"}, {"syscalls", rules}};
}

}  // namespace

void Confine(const Security& security, Json& spec) {
  Json& process = spec["process"];
  Json& system = spec["linux"];
  const Strings capabilities = CapabilitiesFor(security);
  for (const char* set : {"bounding", "effective", "permitted"}) process["capabilities"][set] = capabilities;
  process["noNewPrivileges"] = !security.may_gain_privileges;
  if (!security.process_label.empty()) {
    process["selinuxLabel"] = security.process_label;
    system["mountLabel"] = security.file_label;
  }
  if (security.is_privileged) return;
  if (security.filters_system_calls) system["seccomp"] = SystemCallFilter(capabilities);
  system["maskedPaths"] = Strings{"/proc/acpi",       "/proc/asound",        "/proc/kcore",
                                  "/proc/keys",       "/proc/latency_stats", "/proc/scsi",
                                  "/proc/timer_list", "/sys/firmware",       "/sys/devices/virtual/powercap"};
  system["readonlyPaths"] = Strings{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"};
}

bool HasSelinux() { return Stat("/sys/fs/selinux/enforce").has_value(); }

}  // namespace berth::node

// Who holds what on this machine. Every agent uses the one ledger under /run, whatever its state folder.
//
// A claim is a file, so it outlives a killed agent, as that agent's mounts and containers do. It ends with the boot.
#pragma once

#include <optional>
#include <string>

#include "node/host/descriptor.h"

namespace berth::node {

struct Holder {
  Path state_folder;
  std::string agent;
  std::string name;  // "volume weights", "pod default/train".

  bool operator==(const Holder&) const = default;
};

class Ledger {
 public:
  // Locks the ledger until it is destroyed. Nothing that can hang on a device may be done meanwhile.
  Ledger();

  // Throws if another holder has it. `shown` is its name in the message.
  void Claim(const std::string& thing, const Holder& holder, const std::string& shown);
  // Throws if a holder other than `holder` has it.
  void RequireFree(const std::string& thing, const Holder& holder, const std::string& shown) const;
  void ReleaseAll(const Holder& holder);
  // Releases what any holder of this agent still has.
  void ReleaseAgent(const Path& state_folder, const std::string& agent);

  // These need no lock.
  static std::optional<Holder> HolderOf(const std::string& thing);
  // For locks and notes that all agents share.
  static Path Folder();
  // A file is removed from here whenever something may have become free.
  static Path ClaimsFolder();
  static void AnnounceChange();

 private:
  FileLock lock_;
};

// An operator's decision to keep a device from being handed out. It lasts across boots.
bool IsDisabled(const std::string& device_id);
void SetDisabled(const std::string& device_id, bool is_disabled);

}  // namespace berth::node

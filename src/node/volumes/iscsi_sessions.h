// Logins to an iSCSI target, through open-iscsi.
//
// Berth logs in through an iface of its own, so a session that an operator made is never used or ended. What exists
// is read from /sys each time, and names are compared whole.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "node/host/block_device.h"
#include "node/volumes/volume_spec.h"

namespace berth::node {

struct IscsiSession {
  std::string id;  // The 3 of "session3".
  std::string portal;
  bool is_logged_in = false;

  // The folder in /sys of a LUN that has been scanned.
  std::optional<Path> FindLun(int lun) const;
  std::optional<BlockDevice> FindDisk(int lun) const;
  bool HasDisksOtherThan(int lun) const;
  // Looks for this LUN and no other.
  void Scan(int lun) const;
  void LogOut() const;
};

// Sessions to a target are shared by its LUNs and by all agents, so they are changed under this lock.
FileLock LockTarget(const IscsiSpec& spec);

std::vector<IscsiSession> ListSessions(const IscsiSpec& spec);
// Logs in at each portal that has no session. Throws only if none answers.
void LogIn(const IscsiSpec& spec);
// Removes what open-iscsi stores about the target, with its secrets. For when no session is left.
void ForgetTarget(const IscsiSpec& spec);

std::string InitiatorName(const IscsiSpec& spec);

}  // namespace berth::node

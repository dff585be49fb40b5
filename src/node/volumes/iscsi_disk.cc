#include "node/volumes/iscsi_disk.h"

#include <algorithm>

#include "node/host/command.h"
#include "node/volumes/iscsi_sessions.h"
#include "node/volumes/reservation.h"

namespace berth::node {
namespace {

using Devices = std::vector<BlockDevice>;

std::string AddressClaim(const IscsiSpec& iscsi) {
  return fmt::format("iscsi {} {} {}", iscsi.target, iscsi.lun, InitiatorName(iscsi));
}

// Two targets can export one disk.
std::string DiskClaim(const BlockDevice& path, const IscsiSpec& iscsi) {
  return fmt::format("disk {} {}", path.world_wide_id(), InitiatorName(iscsi));
}

// The same after a restart, so that a machine can take up its own reservation. Cloned machines often share one of
// these three, and seldom all.
uint64_t ReservationKey(const IscsiSpec& iscsi) {
  const std::string machine_id = ReadText("/etc/machine-id").value_or("");
  return StableHash(fmt::format("{} {} {}", machine_id, HostName(), InitiatorName(iscsi))) | 1;
}

Devices FindPaths(const IscsiSpec& iscsi, bool only_working) {
  Devices paths;
  for (const IscsiSession& session : ListSessions(iscsi)) {
    const std::optional<BlockDevice> disk = session.FindDisk(iscsi.lun);
    if (disk && (!only_working || (session.is_logged_in && disk->fault().empty()))) paths.push_back(*disk);
  }
  return paths;
}

std::optional<BlockDevice> FindMap(const Devices& paths) {
  for (const BlockDevice& path : paths) {
    for (const std::string& name : ListFolder(path.sysfs() / "holders")) {
      const std::optional<BlockDevice> holder = BlockDevice::Named(name);
      if (holder && holder->world_wide_id().starts_with("mpath-")) return holder;
    }
  }
  return std::nullopt;
}

// multipathd and udev look at new devices too, so a map can be briefly open, or appear while paths are removed.
void RemoveMap(const Devices& paths) {
  std::optional<Error> failure;
  const bool is_removed = WaitUntil(seconds(5), [&] {
    const std::optional<BlockDevice> map = FindMap(paths);
    if (!map) return true;
    map->RequireUnused();
    const Command flush = {{"multipath", "-f", ReadAttribute(map->sysfs() / "dm/name")}};
    failure = CommandError(flush, TryCommand(flush));
    return !FindMap(paths);
  });
  if (!is_removed) throw Error(*failure);
}

void RemovePaths(const IscsiSpec& iscsi) {
  const Devices paths = FindPaths(iscsi, /*only_working=*/false);
  RemoveMap(paths);
  for (const BlockDevice& path : paths) {
    if (!FindMap({path})) path.RequireUnused();
  }
  for (const IscsiSession& session : ListSessions(iscsi)) {
    const std::optional<Path> folder = session.FindLun(iscsi.lun);
    // Deleting the device of a session that is down waits for the session, whereas logging out does not.
    if (!session.is_logged_in && !session.HasDisksOtherThan(iscsi.lun)) {
      session.LogOut();
    } else if (folder) {
      WriteAttribute(*folder / "delete", "1");
    }
  }
}

Devices ConnectPaths(const IscsiSpec& iscsi, const Holder& holder) {
  Ledger().Claim(AddressClaim(iscsi), holder, fmt::format("LUN {} of {}", iscsi.lun, iscsi.target));
  const FileLock lock = LockTarget(iscsi);
  RemovePaths(iscsi);
  LogIn(iscsi);
  size_t expected = 0;
  for (const IscsiSession& session : ListSessions(iscsi)) {
    if (!session.is_logged_in) continue;
    session.Scan(iscsi.lun);
    expected += session.FindLun(iscsi.lun).has_value();
  }
  Devices paths;
  WaitUntil(seconds(30), [&] {
    paths = FindPaths(iscsi, /*only_working=*/true);
    return paths.size() >= expected;
  });
  if (paths.empty()) {
    throw NotFound("{} has no disk at LUN {}", iscsi.target, iscsi.lun)
        .WithAdvice("Check the LUN's number, and that the target shows it to this initiator.");
  }
  const std::string id = paths.front().world_wide_id();
  if (!std::ranges::all_of(paths, [&](const BlockDevice& path) { return path.world_wide_id() == id; })) {
    throw FailedPrecondition("the portals of {} show different disks at LUN {}", iscsi.target, iscsi.lun)
        .WithAdvice("List only portals of the same storage.");
  }
  if (!id.empty()) Ledger().Claim(DiskClaim(paths.front(), iscsi), holder, "the disk " + id);
  return paths;
}

// An operator's own login to the target gives the same disk another name.
void RequireNoOtherUse(const Devices& paths) {
  const std::string id = paths.front().world_wide_id();
  if (id.empty()) return;
  for (const std::string& name : ListFolder("/sys/block")) {
    const std::optional<BlockDevice> other = name.starts_with("sd") ? BlockDevice::Named(name) : std::nullopt;
    if (!other || std::ranges::count(paths, *other) > 0 || other->world_wide_id() != id) continue;
    FindMap({*other}).value_or(*other).RequireUnused();
  }
}

BlockDevice JoinPaths(const Devices& paths) {
  if (paths.size() == 1) return FindMap(paths).value_or(paths.front());
  const Command join = {{"multipath", paths.front().node()}};
  CommandResult result;
  // It fails until udev has described every path, and multipathd may get there first.
  const bool is_joined = WaitUntil(seconds(30), [&] {
    const auto is_mapped = [](const BlockDevice& path) { return FindMap({path}).has_value(); };
    if (std::ranges::all_of(paths, is_mapped)) return FindMap(paths)->size() > 0;
    result = TryCommand(join);
    return false;
  });
  if (is_joined) return FindMap(paths).value();
  throw FailedPrecondition("multipath made no map of {} and the other paths: {}", paths.front().name(), result.output)
      .WithAdvice("Check that udev and multipathd run, and that /etc/multipath.conf does not blacklist the disk.");
}

}  // namespace

bool IsFenced(const VolumeSpec& spec) {
  return spec.source == VolumeSpec::Source::kIscsi && spec.is_single_writer && !spec.is_read_only;
}

bool HasPathDown(const VolumeSpec& spec) {
  return FindPaths(spec.iscsi, /*only_working=*/true) != FindPaths(spec.iscsi, /*only_working=*/false);
}

void KeepPathsRegistered(const VolumeSpec& spec, const Progress& progress) {
  Devices registered;
  while (true) {
    const Devices working = FindPaths(spec.iscsi, /*only_working=*/true);
    for (const BlockDevice& path : working) {
      if (std::ranges::count(registered, path) == 0) Reregister(path, ReservationKey(spec.iscsi));
    }
    registered = working;
    if (working == FindPaths(spec.iscsi, /*only_working=*/false)) return;
    progress("a path that is down");
    std::this_thread::sleep_for(milliseconds(100));  // A session that recovers sends no event.
  }
}

BlockDevice AttachIscsiDisk(const VolumeSpec& spec, const Holder& holder) {
  const Devices paths = ConnectPaths(spec.iscsi, holder);
  if (IsFenced(spec)) Reserve(paths, ReservationKey(spec.iscsi), spec.name);
  if (!spec.is_read_only) RequireNoOtherUse(paths);
  return JoinPaths(paths);
}

void DetachIscsiDisk(const VolumeSpec& spec, const Holder& holder) {
  const IscsiSpec& iscsi = spec.iscsi;
  if (Ledger::HolderOf(AddressClaim(iscsi)).value_or(holder) != holder) return;
  Ledger().Claim(AddressClaim(iscsi), holder, iscsi.target);  // After a reboot only open-iscsi's records are left.
  const FileLock lock = LockTarget(iscsi);
  const Devices paths = FindPaths(iscsi, /*only_working=*/false);
  // Nothing may still be writing when the fence comes down.
  RemoveMap(paths);
  for (const BlockDevice& path : FindPaths(iscsi, /*only_working=*/true)) {
    if (!FindMap({path})) path.RequireUnused();
    const bool is_rival = Ledger::HolderOf(DiskClaim(path, iscsi)).value_or(holder) != holder;
    try {
      if (IsFenced(spec) && !is_rival) Unreserve(path, ReservationKey(iscsi));
    } catch (const Error&) {
      // The path has just failed, or the target has no reservations. One that stays is this machine's to take up.
    }
  }
  RemovePaths(iscsi);
  for (const IscsiSession& session : ListSessions(iscsi)) {
    if (!session.HasDisksOtherThan(iscsi.lun)) session.LogOut();
  }
  if (ListSessions(iscsi).empty()) ForgetTarget(iscsi);
}

void ReleaseIscsiDisk(const VolumeSpec& spec, const Holder& holder) {
  ClearReservation(ConnectPaths(spec.iscsi, holder).front(), ReservationKey(spec.iscsi));
}

}  // namespace berth::node

#include "node/host/ledger.h"

#include "node/host/files.h"
#include "node/host/mounts.h"

namespace berth::node {
namespace {

// A claim is written in its holder's folder first, and then linked into the folder of all claims. So a holder's
// claims are found without a search, also after a kill between the two steps.
Path AgentFolder(const Path& state_folder, const std::string& agent) {
  return Ledger::Folder() / "holders" / Digest((state_folder / agent).string());
}

Path HolderFolder(const Holder& holder) {
  return AgentFolder(holder.state_folder, holder.agent) / FileNameFor(holder.name);
}

void ReleaseFolder(const Path& folder) {
  for (const Path& own : ListStates(folder)) {
    const Path listed = Ledger::ClaimsFolder() / own.filename();
    const std::optional<struct stat> status = Stat(listed);
    if (status && status->st_ino == Stat(own).value().st_ino) RemoveFile(listed);
  }
  RemoveTree(folder);
}

Path PrepareLock() {
  MakeFolders(Ledger::ClaimsFolder());
  return Ledger::Folder() / "lock";
}

Path DisabledMark(const std::string& device_id) { return Path("/var/lib/berth/disabled") / FileNameFor(device_id); }

}  // namespace

Ledger::Ledger() : lock_(PrepareLock()) {}

Path Ledger::Folder() {
  static const Path kFolder = Path("/run/berth") / BootId();
  return kFolder;
}

Path Ledger::ClaimsFolder() { return Folder() / "claims"; }

std::optional<Holder> Ledger::HolderOf(const std::string& thing) {
  const std::optional<Json> claim = ReadState(ClaimsFolder() / FileNameFor(thing));
  if (!claim) return std::nullopt;
  return Holder{claim->value("stateFolder", ""), claim->value("agent", ""), claim->value("holder", "")};
}

void Ledger::RequireFree(const std::string& thing, const Holder& holder, const std::string& shown) const {
  const std::optional<Holder> other = HolderOf(thing);
  if (!other || *other == holder) return;
  const std::string folder = other->state_folder;
  throw ResourceExhausted("{} is held by {} (agent {} in {})", shown, other->name, other->agent, folder)
      .WithAdvice(
          fmt::format("Wait for that to end. If its agent was killed, run `berth down --state-dir {}`.", folder));
}

void Ledger::Claim(const std::string& thing, const Holder& holder, const std::string& shown) {
  if (HolderOf(thing) == holder) return;
  RequireFree(thing, holder, shown);
  const Path own = HolderFolder(holder) / FileNameFor(thing);
  MakeFolders(own.parent_path());
  WriteState(own, {{"stateFolder", holder.state_folder}, {"agent", holder.agent}, {"holder", holder.name}},
             Durability::kThisBoot);
  Check(link(own.c_str(), (ClaimsFolder() / own.filename()).c_str()), "claim", shown);
}

void Ledger::ReleaseAll(const Holder& holder) {
  ReleaseFolder(HolderFolder(holder));
  RemoveFolderIfEmpty(AgentFolder(holder.state_folder, holder.agent));
}

void Ledger::ReleaseAgent(const Path& state_folder, const std::string& agent) {
  const Path folder = AgentFolder(state_folder, agent);
  for (const std::string& holder : ListFolder(folder)) ReleaseFolder(folder / holder);
  RemoveFolderIfEmpty(folder);
}

void Ledger::AnnounceChange() {
  MakeFolders(ClaimsFolder());
  MakeFile(ClaimsFolder() / ".change");
  RemoveFile(ClaimsFolder() / ".change");
}

bool IsDisabled(const std::string& device_id) { return Stat(DisabledMark(device_id)).has_value(); }

void SetDisabled(const std::string& device_id, bool is_disabled) {
  const Path mark = DisabledMark(device_id);
  if (is_disabled) {
    MakeFolders(mark.parent_path());
    WriteState(mark, {{"device", device_id}});
  } else {
    RemoveFile(mark);
  }
  Ledger::AnnounceChange();
}

}  // namespace berth::node

#include "node/agent/site.h"

#include <algorithm>

#include "node/host/mounts.h"

namespace berth::node {
namespace {

// Neither a namespace nor a name can have an underscore.
std::string PodFileName(std::string name) {
  std::ranges::replace(name, '/', '_');
  return FileNameFor(name);
}

Path Listings() { return Ledger::Folder() / "agents"; }
Path ListingOf(const Site& site) { return Listings() / Digest(site.folder().string()); }

}  // namespace

PodFolder Site::pod(const std::string& name) const { return PodFolder(folder() / "pods" / PodFileName(name)); }

Path Site::results(const std::string& pod) const { return all_results() / PodFileName(pod); }

Site Site::ForCommand(const Path& state_folder, const std::string& name) {
  return {state_folder, "up-" + PodFileName(name)};
}

FileLock Site::TryLock() const {
  const Path locks = Ledger::Folder() / "agent-locks";
  MakeFolders(locks);
  return FileLock::Try(locks / Digest(folder().string()));
}

void Site::Open() const {
  MakeFolders(folder());
  MakeFolders(Listings());
  WriteState(ListingOf(*this), {{"stateFolder", state_folder}, {"agent", agent}}, Durability::kThisBoot);
  MakeShared(folder());
}

void Site::Close() const {
  Ledger().ReleaseAgent(state_folder, agent);
  if (is_foreground()) RemoveTree(all_results());
  RemoveTree(folder());
  RemoveFile(ListingOf(*this));
}

Path TrueName(const Path& folder) {
  if (folder.empty()) throw InvalidArgument("the state folder's name is empty");
  const Path resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(folder));
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

Path OpenStateFolder(const Path& folder) {
  if (geteuid() != 0) {
    throw FailedPrecondition("only root can mount volumes and start containers").WithAdvice("Run it with sudo.");
  }
  Path canonical = TrueName(folder);
  MakeFolders(canonical);
  const struct stat status = Stat(canonical).value();
  if (!S_ISDIR(status.st_mode) || status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    throw FailedPrecondition("{} is not a folder that root alone can change", canonical.string())
        .WithAdvice("Give --state-dir a folder that does not exist yet, and Berth will make it.");
  }
  if (!IsUtf8(canonical)) throw InvalidArgument("the state folder's name is not UTF-8");
  return canonical;
}

std::vector<Site> SitesIn(const Path& state_folder) {
  std::vector<Site> sites;
  for (const std::string& agent : ListFolder(state_folder / "agents")) sites.push_back({state_folder, agent});
  return sites;
}

std::vector<Site> AllSites(bool includes_deleted) {
  std::vector<Site> sites = SitesIn(kUsualStateFolder);
  for (const Path& file : ListStates(Listings())) {
    const Json listing = ReadState(file).value_or(Json::object());
    const Site site = {listing.value("stateFolder", ""), listing.value("agent", "")};
    if (std::ranges::count(sites, site) == 0 && (includes_deleted || Stat(site.folder()))) sites.push_back(site);
  }
  return sites;
}

}  // namespace berth::node

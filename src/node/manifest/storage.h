// PersistentVolumes, and the claims that are bound to them.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "node/manifest/catalog.h"
#include "node/manifest/pod.h"

namespace berth::node {

struct BoundClaim {
  Attachment attachment;
  bool is_read_only = false;
  std::optional<int64_t> group;  // From the volume's annotation.
};

// No binding is stored, so one is made only where the documents allow just one. Picking among several could give a
// pod another's data after an edit.
class ClaimBinder {
 public:
  ClaimBinder(const Catalog& catalog, Path state_folder);

  BoundClaim Bind(const Document& claim) const;

 private:
  const Document* FindVolume(const Document& claim) const;
  VolumeSpec Provision(const Document& claim) const;

  const Catalog& catalog_;
  Path state_folder_;
  std::multimap<std::string, const Document*> claims_by_volume_;  // From volumeName.
};

VolumeSpec ReadPersistentVolume(const Document& volume, const Catalog& catalog);

std::string ReadHostPathType(const Field& type);

// The `iscsi` field of a PersistentVolume or of a Pod's volume. Its Secret is in `space` unless it says otherwise.
VolumeSpec ReadIscsiVolume(const Field& iscsi, const std::string& space, const Catalog& catalog);

}  // namespace berth::node

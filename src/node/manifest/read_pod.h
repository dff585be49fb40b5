// From documents to Pods.
#pragma once

#include "node/manifest/catalog.h"
#include "node/manifest/pod.h"
#include "node/manifest/storage.h"

namespace berth::node {

class PodReader {
 public:
  PodReader(const Catalog& catalog, const Path& state_folder);

  // Touches nothing on the machine. Throws for whatever could not be honoured.
  Pod Read(const Document& document) const;
  // Checks the documents that are not Pods, including those that no Pod uses.
  void CheckOtherDocuments() const;

 private:
  PodVolume ReadVolume(const Field& field, const Document& document, Pod& pod) const;

  const Catalog& catalog_;
  Path state_folder_;
  ClaimBinder binder_;
};

}  // namespace berth::node

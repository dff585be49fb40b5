// The Kubernetes documents of one or more files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "node/manifest/field.h"
#include "node/volumes/volume_spec.h"

namespace berth::node {

struct Document {
  Field root;
  std::string kind;
  std::string space;  // Its namespace. Empty for a PersistentVolume.
  std::string name;

  // "default/train".
  std::string full_name() const { return space.empty() ? name : space + "/" + name; }
};

using KeyValues = std::map<std::string, std::string>;

// Checks each document's kind and name. A List gives its items.
std::vector<Document> ReadDocuments(const std::vector<Field>& roots);

class Catalog {
 public:
  // Throws, and adds none of them, if one is here already.
  void Add(const std::vector<Document>& documents);
  // Passes over those that are here already.
  void AddMissing(const std::vector<Document>& documents);

  const Document* Find(const std::string& kind, const std::string& space, const std::string& name) const;
  std::vector<const Document*> All(const std::string& kind) const;

  // The contents of the Secret or ConfigMap that `name` names. Nothing if it is absent and `is_optional`.
  std::optional<KeyValues> Data(const std::string& kind, const std::string& space, const Field& name,
                                bool is_optional) const;

 private:
  std::map<std::string, Document> documents_;
};

KeyValues ReadData(const Document& secret_or_config_map);

// A name as Kubernetes allows it, which is therefore safe in a path. Only an object's own name may have dots.
std::string ReadName(const Field& field, bool allows_dots = false);

}  // namespace berth::node

#include "node/manifest/catalog.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

namespace berth::node {
namespace {

std::string KeyOf(const std::string& kind, const std::string& space, const std::string& name) {
  return fmt::format("{} {}/{}", kind, space, name);
}

Document ReadDocument(const Field& root) {
  const std::string kind = root["kind"].Text();
  const Strings kinds = {"Pod", "PersistentVolume", "PersistentVolumeClaim", "Secret", "ConfigMap"};
  if (std::ranges::count(kinds, kind) == 0) {
    throw root["kind"].Locate(Unimplemented("Berth cannot run a {}", kind)
                                  .WithAdvice(fmt::format("It reads these kinds: {}.", fmt::join(kinds, ", "))));
  }
  root["apiVersion"].Text();
  root["apiVersion"].OneOf({"v1"});
  const Field metadata = root["metadata"];
  std::string space = metadata["namespace"] ? ReadName(metadata["namespace"]) : "default";
  if (kind == "PersistentVolume") space.clear();
  // What `kubectl get` adds describes the object and asks for nothing.
  for (const char* key : {"labels", "annotations", "creationTimestamp", "uid", "resourceVersion", "generation",
                          "managedFields", "finalizers"}) {
    metadata[key].Skip();
  }
  root["status"].Skip();
  return {root, kind, space, ReadName(metadata["name"], /*allows_dots=*/true)};
}

void CheckKey(const std::string& key, const Field& field) {
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; };
  if (!key.empty() && key != "." && !key.starts_with("..") && std::ranges::all_of(key, is_allowed)) return;
  throw field.Locate(InvalidArgument("a key may have only letters, digits, '-', '_' and '.'"));
}

}  // namespace

std::string ReadName(const Field& field, bool allows_dots) {
  std::string name = field.Text();
  const size_t longest = allows_dots ? 253 : 63;
  const auto is_letter_or_digit = [](char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c); };
  const auto is_allowed = [&](char c) { return is_letter_or_digit(c) || c == '-' || (allows_dots && c == '.'); };
  if (!name.empty() && name.size() <= longest && std::ranges::all_of(name, is_allowed) &&
      is_letter_or_digit(name.front()) && is_letter_or_digit(name.back())) {
    return name;
  }
  throw field.Locate(InvalidArgument("{:?} is not a valid name", name)
                         .WithAdvice(fmt::format("Use up to {} small letters, digits and hyphens.", longest)));
}

std::vector<Document> ReadDocuments(const std::vector<Field>& roots) {
  std::vector<Document> documents;
  for (const Field& root : roots) {
    const bool is_list = root["kind"].Text() == "List";
    for (const Field& item : is_list ? root["items"].Items() : std::vector{root}) {
      documents.push_back(ReadDocument(item));
    }
  }
  return documents;
}

KeyValues ReadData(const Document& secret_or_config_map) {
  const Field& root = secret_or_config_map.root;
  const bool is_secret = secret_or_config_map.kind == "Secret";
  KeyValues values;
  for (const auto& [key, field] : root[is_secret ? "data" : "binaryData"].Entries()) {
    CheckKey(key, field);
    if (!absl::Base64Unescape(field.TextOr(""), &values[key])) {
      throw field.Locate(InvalidArgument("this is not base64").WithAdvice("Encode it, or give a Secret stringData."));
    }
  }
  for (const auto& [key, field] : root[is_secret ? "stringData" : "data"].Entries()) {
    CheckKey(key, field);
    values[key] = field.TextOr("");
  }
  if (is_secret) root["type"].Skip();
  root["immutable"].Skip();
  root.RefuseUnread();
  return values;
}

void Catalog::Add(const std::vector<Document>& documents) {
  std::map<std::string, Document> added;
  for (const Document& document : documents) {
    const std::string key = KeyOf(document.kind, document.space, document.name);
    if (documents_.contains(key) || !added.emplace(key, document).second) {
      const Document& first = documents_.contains(key) ? documents_.at(key) : added.at(key);
      throw document.root.Locate(
          InvalidArgument("{} {} is also at {}", document.kind, document.name, first.root.Where())
              .WithAdvice("Remove or rename one of them."));
    }
  }
  documents_.merge(added);
}

void Catalog::AddMissing(const std::vector<Document>& documents) {
  for (const Document& document : documents)
    documents_.emplace(KeyOf(document.kind, document.space, document.name), document);
}

const Document* Catalog::Find(const std::string& kind, const std::string& space, const std::string& name) const {
  const auto found = documents_.find(KeyOf(kind, space, name));
  return found != documents_.end() ? &found->second : nullptr;
}

std::vector<const Document*> Catalog::All(const std::string& kind) const {
  std::vector<const Document*> all;
  for (const auto& [key, document] : documents_) {
    if (document.kind == kind) all.push_back(&document);
  }
  return all;
}

std::optional<KeyValues> Catalog::Data(const std::string& kind, const std::string& space, const Field& name,
                                       bool is_optional) const {
  if (const Document* document = Find(kind, space, name.Text())) return ReadData(*document);
  if (is_optional) return std::nullopt;
  throw name.Locate(NotFound("there is no {} {} in the namespace {}", kind, name.Text(), space)
                        .WithAdvice("Add it to the manifests, or mark the reference `optional: true`."));
}

}  // namespace berth::node

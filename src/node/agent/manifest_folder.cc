#include "node/agent/manifest_folder.h"

#include <algorithm>

#include "node/manifest/read_pod.h"

namespace berth::node {
namespace {

// Editors keep their drafts and backups under other names.
bool IsManifest(const Path& name) {
  const Path extension = name.extension();
  return !name.string().starts_with('.') && (extension == ".yaml" || extension == ".yml" || extension == ".json");
}

}  // namespace

Catalog ManifestFolder::ReadFiles() {
  if (!Stat(folder_)) throw NotFound("the folder {} has gone", folder_.string()).WithAdvice("Restore it and restart.");
  Strings names = ListFolder(folder_);
  std::erase_if(names, [](const std::string& name) { return !IsManifest(name); });
  std::erase_if(files_, [&](const auto& file) { return !std::ranges::binary_search(names, file.first); });
  // A new file that repeats a document is the one at fault.
  std::ranges::stable_partition(names, [&](const std::string& name) { return files_.contains(name); });

  Catalog catalog;
  for (const std::string& name : names) {
    try {
      const std::vector<Document> documents = ReadDocuments(Field::ReadFile(folder_ / name));
      if (documents.empty()) {
        throw InvalidArgument("{} is empty", (folder_ / name).string()).WithAdvice("To end its pods, remove the file.");
      }
      catalog.Add(documents);
      files_[name] = documents;
    } catch (const Error& error) {
      problems_.push_back(error);
      if (files_.contains(name)) catalog.AddMissing(files_.at(name));
    }
  }
  return catalog;
}

void ManifestFolder::Read() try {
  problems_.clear();
  const Catalog catalog = ReadFiles();
  const PodReader reader(catalog, state_folder_);
  Pods pods;
  std::map<std::string, std::string> volumes;
  std::vector<const Document*> documents = catalog.All("Pod");
  std::ranges::stable_partition(documents, [&](const Document* pod) { return pods_.contains(pod->full_name()); });
  for (const Document* document : documents) {
    const std::string name = document->full_name();
    try {
      const auto pod = std::make_shared<const Pod>(reader.Read(*document));
      CheckSharedVolumes(*pod, volumes);
      pods[name] = pod;
    } catch (const Error& error) {
      problems_.push_back(error);
      if (pods_.contains(name)) pods[name] = pods_.at(name);
    }
  }
  pods_ = std::move(pods);
} catch (const Error& error) {
  problems_.push_back(error);
}

}  // namespace berth::node

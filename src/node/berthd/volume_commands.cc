// What only an operator may decide: to delete, erase or take over a volume.

#include <absl/functional/function_ref.h>

#include "node/berthd/commands.h"
#include "node/berthd/foreground.h"
#include "node/berthd/table.h"
#include "node/manifest/read_pod.h"
#include "node/volumes/volume.h"

namespace berth::node {
namespace {

VolumeSpec FindVolume(const VolumeOptions& options, const Path& state_folder) {
  Catalog catalog;
  catalog.Add(ReadDocuments(Field::ReadFile(options.manifest)));
  if (const Document* volume = catalog.Find("PersistentVolume", "", options.name)) {
    return ReadPersistentVolume(*volume, catalog);
  }
  const PodReader reader(catalog, state_folder);
  for (const Document* document : catalog.All("Pod")) {
    for (const PodVolume& volume : reader.Read(*document).volumes) {
      const auto* attachment = std::get_if<Attachment>(&volume.source);
      if (attachment != nullptr && attachment->spec.name == options.name) return attachment->spec;
    }
  }
  throw NotFound("{} has no volume named {}", options.manifest, options.name)
      .WithAdvice("Give the name of a PersistentVolume, or the name that an error or `berth status` shows.");
}

// The volume is recorded as an agent's would be, so if this is killed, the next command releases it.
void WithVolume(const VolumeSpec& spec, const Path& state_folder, absl::FunctionRef<void(const Volume&)> work) {
  const Signals signals({SIGINT, SIGTERM, SIGHUP});
  ReleaseAbandoned(state_folder, /*includes_daemon=*/false, signals);
  const Site site = Site::ForCommand(state_folder, "volume." + spec.name);
  const FileLock lock = site.TryLock();
  if (!lock) throw FailedPrecondition("another command is working on the volume {}", spec.name);
  site.Open();
  Reconciler::WriteRecord(site.records(), {"volume", spec.name}, ToJson(spec));
  const Volume volume = VolumeAt(site, spec);
  std::optional<Error> failure;
  try {
    work(volume);
  } catch (const Error& error) {
    failure = error.WithContext("volume " + spec.name);
  }
  volume.Unstage();
  site.Close();
  if (failure) throw Error(*failure);
}

}  // namespace

void ListVolumes(const std::string& state_folder) {
  const Path folder = OpenStateFolder(state_folder) / "volumes";
  std::vector<Strings> rows = {{"VOLUME", "SIZE", "USED BY", "FILE"}};
  for (const Path name : ListFolder(folder)) {
    const std::optional<struct stat> status = Stat(folder / name);
    if (name.extension() != ".img" || !status) continue;
    const std::string agent = Ledger::HolderOf(FileClaim(*status)).value_or(Holder()).agent;
    rows.push_back({name.stem(), SizeText(status->st_size), agent, folder / name});
  }
  bool is_first = true;
  PrintTable(rows, is_first);
  if (is_first) fmt::print("Berth has made no volume in {}.\n", folder.parent_path().string());
}

void DeleteVolume(const VolumeOptions& options) {
  const Path state_folder = OpenStateFolder(options.state_folder);
  const Path image = state_folder / "volumes" / (options.name + ".img");
  if (options.name.find('/') != std::string::npos || !Stat(image)) {
    throw NotFound("Berth has made no volume {} in {}", options.name, state_folder.string())
        .WithAdvice("`berth volume list` shows their names.");
  }
  const VolumeSpec spec = {.name = options.name, .source = VolumeSpec::Source::kImage, .path = image};
  WithVolume(spec, state_folder, [](const Volume& volume) { volume.Delete(); });
}

void FormatVolume(const VolumeOptions& options) {
  const Path state_folder = OpenStateFolder(options.state_folder);
  WithVolume(FindVolume(options, state_folder), state_folder, [](const Volume& volume) { volume.Erase(); });
}

void ReleaseVolume(const VolumeOptions& options) {
  const Path state_folder = OpenStateFolder(options.state_folder);
  WithVolume(FindVolume(options, state_folder), state_folder, [](const Volume& volume) { volume.BreakReservation(); });
}

}  // namespace berth::node

#include "node/host/files.h"

#include <absl/strings/ascii.h>
#include <dirent.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <memory>

namespace berth::node {
namespace {

constexpr int kStateFormat = 1;

bool IsAbsent() { return errno == ENOENT || errno == ENOTDIR; }

// A fixed name, so that the next write takes over what a killed one left.
Path DraftOf(const Path& path) { return path.parent_path() / ("." + path.filename().string() + ".new"); }

Descriptor WriteDraft(const Path& path, std::string_view text, mode_t mode) {
  Descriptor file = Open(DraftOf(path), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW);
  WriteAll(file.get(), text, path);
  Check(fchmod(file.get(), mode), "set the mode of", path);
  return file;
}

void Rename(const Path& from, const Path& to) { Check(std::rename(from.c_str(), to.c_str()), "write", to); }

}  // namespace

std::optional<struct stat> Stat(const Path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) == 0) return status;
  if (IsAbsent()) return std::nullopt;
  ThrowErrno("examine", path);
}

std::optional<std::string> ReadText(const Path& path) {
  const Descriptor file = OpenIfPresent(path, O_RDONLY);
  if (!file) return std::nullopt;
  std::string text;
  while (ReadSome(file, text, path)) continue;
  return text;
}

std::optional<Path> ReadLink(const Path& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  if (size < 0 && IsAbsent()) return std::nullopt;
  return Path(std::string(target.data(), Check(size, "read the link", path)));
}

Strings ListFolder(const Path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
  if (stream == nullptr && IsAbsent()) return {};
  if (stream == nullptr) ThrowErrno("list", folder);
  Strings names;
  errno = 0;
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
    errno = 0;
  }
  if (errno != 0 && !IsAbsent()) ThrowErrno("list", folder);
  std::ranges::sort(names);
  return names;
}

std::string ReadAttribute(const Path& path) try {
  return std::string(absl::StripTrailingAsciiWhitespace(ReadText(path).value_or("")));
} catch (const Error&) {
  return "";
}

void WriteAttribute(const Path& path, std::string_view value) { WriteAll(Open(path, O_WRONLY).get(), value, path); }

void MakeFolders(const Path& folder, mode_t mode) {
  if (Stat(folder)) return;
  if (folder.has_parent_path()) MakeFolders(folder.parent_path(), mode);
  if (mkdir(folder.c_str(), mode) != 0 && errno != EEXIST) ThrowErrno("make the folder", folder);
}

void MakeFile(const Path& path) {
  if (!Stat(path)) Open(path, O_WRONLY | O_CREAT | O_NOFOLLOW);
}

void RemoveFile(const Path& path) {
  if (unlink(path.c_str()) != 0 && !IsAbsent()) ThrowErrno("remove", path);
}

bool RemoveFolderIfEmpty(const Path& folder) {
  if (rmdir(folder.c_str()) == 0 || errno == ENOENT) return true;
  if (errno == ENOTEMPTY || errno == EBUSY) return false;
  ThrowErrno("remove", folder);
}

void RenameDurably(const Path& from, const Path& to) {
  Check(fsync(Open(from, O_RDONLY).get()), "write", to);
  Rename(from, to);
  Check(fsync(Open(to.parent_path(), O_RDONLY).get()), "write", to);
}

void ReplaceFile(const Path& path, std::string_view text, mode_t mode) {
  WriteDraft(path, text, mode);
  Rename(DraftOf(path), path);
}

std::string ToText(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

bool IsUtf8(const std::string& text) {
  return ToText(text) == Json(text).dump(-1, ' ', false, Json::error_handler_t::ignore);
}

void WriteState(const Path& path, Json state, Durability durability) {
  state["format"] = kStateFormat;
  const Descriptor draft = WriteDraft(path, ToText(state), 0600);
  // Otherwise a power failure could leave the new name on an empty file.
  if (durability == Durability::kPowerFailure) Check(fdatasync(draft.get()), "write", path);
  Rename(DraftOf(path), path);
}

std::optional<Json> ReadState(const Path& path) {
  const std::optional<std::string> text = ReadText(path);
  if (!text) return std::nullopt;
  Json state = Json::parse(*text, nullptr, /*allow_exceptions=*/false);
  if (!state.is_object() || !state.contains("format")) {
    throw DataLoss("{} is damaged", path.string())
        .WithAdvice("Remove that file, then run the same manifests again. It holds none of a volume's data.");
  }
  if (state["format"] != kStateFormat) {
    throw FailedPrecondition("{} has format {}, and this Berth reads format {}", path.string(), state["format"].dump(),
                             kStateFormat)
        .WithAdvice("Use the version of Berth that wrote it.");
  }
  return state;
}

std::vector<Path> ListStates(const Path& folder) {
  std::vector<Path> files;
  for (const std::string& name : ListFolder(folder)) {
    if (!name.starts_with('.')) files.push_back(folder / name);
  }
  return files;
}

// FNV-1a.
uint64_t StableHash(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

std::string Digest(std::string_view text) { return fmt::format("{:016x}", StableHash(text)); }

std::string FileNameFor(std::string_view text) {
  constexpr size_t kLongest = 100;
  std::string name(text.substr(0, kLongest));
  const auto is_unsafe = [](char c) { return !absl::ascii_isalnum(c) && c != '-' && c != '_' && c != '.'; };
  std::ranges::replace_if(name, is_unsafe, '_');
  if (name.empty() || !absl::ascii_isalnum(name.front())) name.insert(0, "x");
  return name == text ? name : name + "+" + Digest(text);
}

std::string BootId() {
  const Path file = "/proc/sys/kernel/random/boot_id";
  return std::string(absl::StripTrailingAsciiWhitespace(ReadText(file).value_or("unknown")));
}

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name = {};
  Check(gethostname(name.data(), HOST_NAME_MAX), "read", "the host's name");
  return name.data();
}

Path ThisProgram() {
  static const Path kProgram = ReadLink("/proc/self/exe").value();
  return kProgram;
}

}  // namespace berth::node

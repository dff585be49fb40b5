// Small files and folders: the kernel's attributes, and what the agent stores.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "node/host/descriptor.h"

namespace berth::node {

using Json = nlohmann::json;

// These give nothing when the file is absent, and throw on any other failure. "Cannot tell" is never "not there".
std::optional<struct stat> Stat(const Path& path);
std::optional<std::string> ReadText(const Path& path);
std::optional<Path> ReadLink(const Path& path);
// The names in a folder, sorted.
Strings ListFolder(const Path& folder);

// A file of /sys or /proc, without its final newline. Empty if it cannot be read, as when its device is going away.
std::string ReadAttribute(const Path& path);
void WriteAttribute(const Path& path, std::string_view value);

// Makes the folders above it too. Those that exist keep their mode.
void MakeFolders(const Path& folder, mode_t mode = 0700);
void MakeFile(const Path& path);
// Succeeds if it is already gone.
void RemoveFile(const Path& path);
// Returns false if something is in it.
bool RemoveFolderIfEmpty(const Path& folder);
// Renames, and waits until the disk has both the contents and the new name.
void RenameDurably(const Path& from, const Path& to);

// Replaces the whole file or nothing. A path has one writer at a time.
void ReplaceFile(const Path& path, std::string_view text, mode_t mode = 0600);

// Bytes that are not UTF-8 are replaced. `indent` is as for Json::dump.
std::string ToText(const Json& json, int indent = -1);
bool IsUtf8(const std::string& text);

enum class Durability { kThisBoot, kPowerFailure };

// A JSON object that carries the version of its format. A version that this program does not know is an error.
void WriteState(const Path& path, Json state, Durability durability = Durability::kPowerFailure);
std::optional<Json> ReadState(const Path& path);
// The files in `folder` that WriteState has completed.
std::vector<Path> ListStates(const Path& folder);

// A hash that is the same in every run, as a number and as 16 digits.
uint64_t StableHash(std::string_view text);
std::string Digest(std::string_view text);
// A file name that no other text has: `text` itself where that is safe, or else its readable part and its digest.
std::string FileNameFor(std::string_view text);

std::string BootId();
std::string HostName();
Path ThisProgram();

}  // namespace berth::node

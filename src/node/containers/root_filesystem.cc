#include "node/containers/root_filesystem.h"

#include <array>

#include "node/host/mounts.h"

namespace berth::node {
namespace {

// Links into /usr on most systems, and folders of their own on older ones.
constexpr std::array kProgramFolders = {"/bin", "/sbin", "/lib", "/lib32", "/lib64"};

void MakeFrame(const Path& root) {
  for (const Path folder : kProgramFolders) {
    if (!std::filesystem::is_symlink(folder)) continue;
    Check(symlink(ReadLink(folder).value().c_str(), (root / folder.filename()).c_str()), "link", folder);
  }
  MakeFolders(root / "etc", 0755);
  ReplaceFile(root / "etc/passwd", "root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n", 0644);
  ReplaceFile(root / "etc/group", "root:x:0:\nnogroup:x:65534:\n", 0644);
}

}  // namespace

void MakeRoot(const Path& image, const Path& root, const Path& layer) {
  RemoveTree(root);
  RemoveTree(layer);
  MakeFolders(root, 0755);
  if (image.empty()) return MakeFrame(root);
  // Named by descriptor, since a comma or a colon in a path would be read as part of the options.
  const Descriptor lower = Open(image, O_PATH | O_DIRECTORY);
  MakeFolders(layer / "changes", 0755);
  MakeFolders(layer / "work");
  const Descriptor folder = Open(layer, O_PATH | O_DIRECTORY);
  Mount(
      "overlay", root, "overlay",
      fmt::format("lowerdir={0},upperdir={1}/changes,workdir={1}/work", lower.path().string(), folder.path().string()));
}

std::vector<HostImagePart> HostImageParts(bool uses_host_network) {
  std::vector<HostImagePart> parts;
  // Many programs in /usr are links through /etc/alternatives.
  std::vector<Path> paths = {"/usr", "/etc/alternatives", "/etc/ld.so.cache"};
  if (uses_host_network) paths.emplace_back("/etc/ssl/certs");
  for (const char* folder : kProgramFolders) {
    if (!std::filesystem::is_symlink(folder)) paths.emplace_back(folder);
  }
  for (const Path& path : paths) parts.push_back({path, path});
  for (const char* name : {"berth", "berthd"}) {
    parts.push_back({ThisProgram().parent_path() / name, Path(kBerthCommandsFolder) / name});
  }
  std::erase_if(parts, [](const HostImagePart& part) { return !Stat(part.host_path); });
  return parts;
}

}  // namespace berth::node

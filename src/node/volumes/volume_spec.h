// What a volume is, whoever asks for it: a manifest, or a request from Kubernetes.
#pragma once

#include <cstdint>
#include <string>

#include "node/host/files.h"

namespace berth::node {

struct ChapSecret {
  std::string user;
  std::string password;
  // With these the target must prove itself too.
  std::string target_user;
  std::string target_password;
};

struct IscsiSpec {
  std::string target;
  Strings portals;  // "host:port" or "[address]:port".
  int lun = 0;
  std::string initiator;  // Empty for the machine's own name.
  std::string interface;  // An iface of open-iscsi whose settings are copied. Empty for plain TCP.
  ChapSecret chap;        // Never stored: detaching does not need it.
};

struct VolumeSpec {
  enum class Source {
    kLocal,     // A device, folder or image file at `path`, which someone else made.
    kHostPath,  // Anything at `path`, which is bound as it is.
    kImage,     // A file at `path` that Berth makes, of `size` bytes.
    kIscsi,
  };

  std::string name;  // Unique in a state folder.
  Source source = Source::kLocal;
  Path path;
  std::string host_path_type;
  uint64_t size = 0;
  IscsiSpec iscsi;

  bool is_block = false;
  bool is_read_only = false;
  bool is_single_writer = true;  // Only one machine may attach it.
  bool is_temporary = false;     // An image that is deleted when the volume is given up.
  std::string filesystem;        // "ext4" or "xfs". Empty for whichever it has, and ext4 if it is blank.
  Strings mount_options;
  std::string selinux_context;

  // "iSCSI iqn.2026-01.com.example:data LUN 1 as ext4".
  std::string Describe() const;
};

// Without secrets.
Json ToJson(const VolumeSpec& spec);
VolumeSpec VolumeSpecFromJson(const Json& json);
// Differs if a volume that is staged for one spec cannot serve the other.
std::string VersionOf(const VolumeSpec& spec);

// These throw unless the text is safe to give to a program or to write in one of its files.
void CheckIscsiName(const std::string& name);
void CheckChapText(const std::string& text);
void CheckFilesystemType(const std::string& type);
// Adds the usual port if there is none.
std::string NormalizePortal(const std::string& portal);

// Where Berth keeps the image of the volume with this name.
Path ImagePath(const Path& state_folder, const std::string& name);

}  // namespace berth::node

#include "node/volumes/volume_spec.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <arpa/inet.h>

#include <algorithm>

namespace berth::node {

NLOHMANN_JSON_SERIALIZE_ENUM(VolumeSpec::Source, {{VolumeSpec::Source::kLocal, "local"},
                                                  {VolumeSpec::Source::kHostPath, "hostPath"},
                                                  {VolumeSpec::Source::kImage, "image"},
                                                  {VolumeSpec::Source::kIscsi, "iscsi"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IscsiSpec, target, portals, lun, initiator, interface)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VolumeSpec, name, source, path, host_path_type, size, iscsi, is_block, is_read_only,
                                   is_single_writer, is_temporary, filesystem, mount_options, selinux_context)

namespace {

bool HasOnly(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char c) { return absl::ascii_isalnum(c) || punctuation.find(c) != text.npos; });
}

bool IsIpv6(const std::string& text) {
  in6_addr address = {};
  return inet_pton(AF_INET6, text.c_str(), &address) == 1;
}

bool IsHost(const std::string& host) {
  if (host.starts_with('[') && host.ends_with(']')) return IsIpv6(host.substr(1, host.size() - 2));
  return !host.empty() && absl::ascii_isalnum(host.front()) && HasOnly(host, ".-");
}

}  // namespace

std::string VolumeSpec::Describe() const {
  std::string text = path;
  if (source == Source::kImage) text = fmt::format("{} MiB in {}", size >> 20, path.string());
  if (source == Source::kIscsi) {
    text = fmt::format("iSCSI {} LUN {} at {}", iscsi.target, iscsi.lun, fmt::join(iscsi.portals, ", "));
  }
  if (is_block) text += " as a raw device";
  if (!is_block && !filesystem.empty()) text += " as " + filesystem;
  if (is_read_only) text += ", read-only";
  if (!selinux_context.empty()) text += ", context " + selinux_context;
  return text;
}

Json ToJson(const VolumeSpec& spec) { return spec; }
VolumeSpec VolumeSpecFromJson(const Json& json) { return json.get<VolumeSpec>(); }

std::string VersionOf(const VolumeSpec& spec) { return Digest(ToText(ToJson(spec))); }

void CheckIscsiName(const std::string& name) {
  constexpr size_t kLongest = 223;  // RFC 7143, 4.2.7.1.
  const bool has_type = name.starts_with("iqn.") || name.starts_with("eui.") || name.starts_with("naa.");
  if (has_type && name.size() > 4 && name.size() <= kLongest && HasOnly(name, ".-:_")) return;
  throw InvalidArgument("{:?} is not an iSCSI name", name)
      .WithAdvice("Write it like iqn.2026-01.com.example:data or eui.02004567a425678d.");
}

void CheckChapText(const std::string& text) {
  constexpr size_t kLongest = 255;
  const bool is_printable = std::ranges::none_of(text, absl::ascii_iscntrl);
  if (is_printable && text.size() <= kLongest && absl::StripAsciiWhitespace(text).size() == text.size()) return;
  throw InvalidArgument("a CHAP name or password has a line break, a space at one end, or over 255 bytes")
      .WithAdvice("If it was encoded with `echo | base64`, use `echo -n`.");
}

void CheckFilesystemType(const std::string& type) {
  if (type.empty() || type == "ext4" || type == "xfs") return;
  throw Unimplemented("the filesystem {:?} is not supported", type).WithAdvice("Use ext4 or xfs.");
}

std::string NormalizePortal(const std::string& portal) {
  if (IsIpv6(portal)) return fmt::format("[{}]:3260", portal);
  if (IsHost(portal)) return portal + ":3260";
  const size_t colon = portal.rfind(':');
  int port = 0;
  if (colon != portal.npos && IsHost(portal.substr(0, colon)) && absl::SimpleAtoi(portal.substr(colon + 1), &port) &&
      port > 0 && port <= UINT16_MAX) {
    return fmt::format("{}:{}", portal.substr(0, colon), port);
  }
  throw InvalidArgument("{:?} is not an iSCSI portal", portal)
      .WithAdvice("Write it like 192.0.2.1, storage.example:3260 or [2001:db8::1]:3260.");
}

Path ImagePath(const Path& state_folder, const std::string& name) {
  return state_folder / "volumes" / (FileNameFor(name) + ".img");
}

}  // namespace berth::node

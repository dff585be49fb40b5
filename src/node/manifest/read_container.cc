#include "node/manifest/read_container.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "node/containers/capabilities.h"
#include "node/volumes/sub_path.h"

namespace berth::node {
namespace {

Path ReadImage(const Field& field) {
  const std::string image = field.Text();
  if (image == "host") return {};
  if (image.starts_with("dir:")) return field.ResolvePath(image.substr(4));
  throw field.Locate(Unimplemented("Berth does not pull images, so it cannot run {}", image)
                         .WithAdvice("Use `image: host` for this machine's programs, or unpack the image into a "
                                     "folder and use `image: dir:PATH`."));
}

Path ReadAbsolutePath(const Field& field) {
  Path path = (Path(field.Text()) / "").lexically_normal().parent_path();
  if (!path.is_absolute()) throw field.Locate(InvalidArgument("expected an absolute path, got {:?}", field.Text()));
  return path;
}

std::optional<std::string> ReadValueFrom(const Field& source, const Document& pod, const Catalog& catalog) {
  if (const Field reference = source["fieldRef"]) {
    reference["apiVersion"].OneOf({"v1"});
    const std::string path = reference["fieldPath"].OneOf({"metadata.name", "metadata.namespace", "spec.nodeName"});
    if (path == "spec.nodeName") return HostName();
    return path == "metadata.name" ? pod.name : pod.space;
  }
  const bool is_secret = static_cast<bool>(source["secretKeyRef"]);
  const Field reference = source[is_secret ? "secretKeyRef" : "configMapKeyRef"];
  if (!reference) source.RefuseUnread();
  const bool is_optional = reference["optional"].FlagOr(false);
  const std::string key = reference["key"].Text();
  const std::optional<KeyValues> data =
      catalog.Data(is_secret ? "Secret" : "ConfigMap", pod.space, reference["name"], is_optional);
  if (data && data->contains(key)) return data->at(key);
  if (is_optional) return std::nullopt;
  throw reference["key"].Locate(NotFound("{} has no key {}", reference["name"].Text(), key));
}

KeyValues ReadEnvironment(const Field& container, const Document& pod, const Catalog& catalog) {
  KeyValues environment;
  const auto set = [&](const Field& field, const std::string& name, const std::string& value) {
    if (name.empty() || name.find('=') != name.npos) throw field.Locate(InvalidArgument("{:?} is not a name", name));
    if (value.find('\0') != value.npos || !IsUtf8(value)) {
      throw field.Locate(InvalidArgument("the value of {} is not UTF-8 text", name).WithAdvice("Mount it as a file."));
    }
    environment[name] = value;
  };
  for (const Field& source : container["envFrom"].Items()) {
    const bool is_secret = static_cast<bool>(source["secretRef"]);
    const Field reference = source[is_secret ? "secretRef" : "configMapRef"];
    const std::string prefix = source["prefix"].TextOr("");
    const std::optional<KeyValues> data = catalog.Data(is_secret ? "Secret" : "ConfigMap", pod.space, reference["name"],
                                                       reference["optional"].FlagOr(false));
    for (const auto& [key, value] : data.value_or(KeyValues())) set(source, prefix + key, value);
  }
  for (const Field& variable : container["env"].Items()) {
    const std::string name = variable["name"].Text();
    const std::optional<std::string> value = variable["valueFrom"]
                                                 ? ReadValueFrom(variable["valueFrom"], pod, catalog)
                                                 : ExpandVariables(variable["value"].TextOr(""), environment);
    if (value) set(variable, name, *value);
  }
  return environment;
}

// A request that is left out equals the limit.
Range ReadRange(const Field& resources, const std::string& name, int64_t scale) {
  const Field request = resources["requests"][name];
  const int64_t limit = resources["limits"][name].Quantity(scale);
  const Range range = {.request = request ? request.Quantity(scale) : limit, .limit = limit};
  if (limit > 0 && range.request > limit) throw request.Locate(InvalidArgument("the request is above the limit"));
  return range;
}

Demand ReadDemand(const Field& resources) {
  constexpr int64_t kMostMillicores = 1'000'000'000;
  constexpr int64_t kMostMemory = int64_t{1} << 52;
  constexpr int64_t kLeastMemory = 4 << 20;
  Demand demand = {.millicores = ReadRange(resources, "cpu", 1000), .memory = ReadRange(resources, "memory", 1)};
  if (std::max(demand.millicores.request, demand.millicores.limit) > kMostMillicores ||
      std::max(demand.memory.request, demand.memory.limit) > kMostMemory) {
    throw resources.Locate(InvalidArgument("no machine has that much"));
  }
  if (demand.memory.limit > 0 && demand.memory.limit < kLeastMemory) {
    throw resources["limits"]["memory"].Locate(
        InvalidArgument("nothing can start in {} bytes", demand.memory.limit).WithAdvice("Write it like 64Mi or 2Gi."));
  }
  for (const char* side : {"limits", "requests"}) {
    for (const auto& [name, field] : resources[side].Entries()) {
      if (name == "cpu" || name == "memory") continue;
      if (name.find('/') == name.npos) {
        throw field.Locate(Unimplemented("Berth cannot allocate {}", name)
                               .WithAdvice("Ask for cpu, memory, or a device by a name that `berth devices` shows."));
      }
      const int64_t count = field.Integer(0, 4096).value_or(0);
      if (demand.devices.emplace(name, count).first->second != count) {
        throw field.Locate(InvalidArgument("a device's request must equal its limit"));
      }
    }
  }
  std::erase_if(demand.devices, [](const auto& entry) { return entry.second == 0; });
  return demand;
}

Strings ReadCapabilities(const Field& list) {
  Strings names;
  for (const Field& item : list.Items()) {
    std::string name = absl::AsciiStrToUpper(item.Text());
    if (name != "ALL" && !name.starts_with("CAP_")) name.insert(0, "CAP_");
    if (name != "ALL" && !IsCapability(name)) throw item.Locate(InvalidArgument("{} is not a capability", item.Text()));
    names.push_back(name);
  }
  return names;
}

Security ReadSecurity(const Field& own, const Field& of_pod) {
  const auto either = [&](const std::string& key) {
    Field inherited = of_pod[key];
    if (!own[key]) return inherited;
    inherited.Skip();
    return own[key];
  };
  Security security = {.user = either("runAsUser").Integer(0, INT32_MAX),
                       .group = either("runAsGroup").Integer(0, INT32_MAX),
                       .is_privileged = own["privileged"].FlagOr(false),
                       .may_gain_privileges = own["allowPrivilegeEscalation"].FlagOr(true),
                       .has_read_only_root = own["readOnlyRootFilesystem"].FlagOr(false),
                       .added_capabilities = ReadCapabilities(own["capabilities"]["add"]),
                       .dropped_capabilities = ReadCapabilities(own["capabilities"]["drop"])};
  security.filters_system_calls =
      either("seccompProfile")["type"].OneOf({"Unconfined", "RuntimeDefault"}) != "Unconfined";
  own["procMount"].OneOf({"Default"});
  if (const Field non_root = either("runAsNonRoot"); non_root.FlagOr(false) && security.user.value_or(0) == 0) {
    throw non_root.Locate(InvalidArgument("the container would run as root").WithAdvice("Set runAsUser."));
  }
  if (const Field options = either("seLinuxOptions")) {
    const std::string user = options["user"].TextOr("system_u");
    const std::string level = options["level"].TextOr("s0");
    security.process_label = fmt::format("{}:{}:{}:{}", user, options["role"].TextOr("system_r"),
                                         options["type"].TextOr("container_t"), level);
    security.file_label = fmt::format("{}:object_r:container_file_t:{}", user, level);
    const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || std::string_view("_:,.-").find(c) != -1; };
    if (!std::ranges::all_of(security.process_label, is_allowed)) {
      throw options.Locate(InvalidArgument("{:?} is not an SELinux label", security.process_label));
    }
  }
  return security;
}

VolumeMount ReadMount(const Field& field, const Container& container) {
  VolumeMount mount = {.volume = field["name"].Text(),
                       .path = ReadAbsolutePath(field["mountPath"]),
                       .is_read_only = field["readOnly"].FlagOr(false)};
  mount.sub_path = field["subPathExpr"] ? ExpandVariables(field["subPathExpr"].Text(), container.environment)
                                        : field["subPath"].TextOr("");
  field.Within([&] { CheckSubPath(mount.sub_path); });
  const std::string propagation = field["mountPropagation"].OneOf({"None", "HostToContainer", "Bidirectional"});
  if (propagation == "HostToContainer") mount.propagation = VolumeMount::Propagation::kFromHost;
  if (propagation == "Bidirectional") {
    mount.propagation = VolumeMount::Propagation::kBothWays;
    if (!container.security.is_privileged) {
      throw field["mountPropagation"].Locate(InvalidArgument("only a privileged container may mount for the host"));
    }
  }
  return mount;
}

void ReadMounts(const Field& field, Container& container) {
  std::set<Path> paths = {"/"};
  const auto add = [&](const Field& item, const VolumeMount& mount) {
    if (!paths.insert(mount.path).second) throw item.Locate(InvalidArgument("{} is taken", mount.path.string()));
    container.mounts.push_back(mount);
  };
  for (const Field& item : field["volumeMounts"].Items()) add(item, ReadMount(item, container));
  for (const Field& item : field["volumeDevices"].Items()) {
    add(item, {.volume = item["name"].Text(), .path = ReadAbsolutePath(item["devicePath"]), .is_device = true});
  }
}

}  // namespace

std::string ExpandVariables(std::string_view text, const KeyValues& variables) {
  std::string expanded;
  while (!text.empty()) {
    const size_t close = text.starts_with("$(") ? text.find(')') : text.npos;
    if (close != text.npos) {
      const auto found = variables.find(std::string(text.substr(2, close - 2)));
      expanded += found != variables.end() ? found->second : text.substr(0, close + 1);
      text.remove_prefix(close + 1);
    } else {
      expanded += text.front();
      text.remove_prefix(text.starts_with("$$") ? 2 : 1);
    }
  }
  return expanded;
}

Container ReadContainer(const Field& field, bool is_init, const Document& pod, const Catalog& catalog) {
  Container container = {.name = ReadName(field["name"]),
                         .is_init = is_init,
                         .image = ReadImage(field["image"]),
                         .environment = ReadEnvironment(field, pod, catalog),
                         .arguments_as_written = field["command"].Texts(),
                         .working_folder = field["workingDir"] ? ReadAbsolutePath(field["workingDir"]) : "/",
                         .demand = ReadDemand(field["resources"]),
                         .security = ReadSecurity(field["securityContext"], pod.root["spec"]["securityContext"])};
  container.demand.is_init = is_init;
  for (const std::string& argument : field["args"].Texts()) container.arguments_as_written.push_back(argument);
  if (container.arguments_as_written.empty()) {
    throw field["command"].Locate(InvalidArgument("this is required, since the image names no program to run"));
  }
  for (const std::string& argument : container.arguments_as_written) {
    container.arguments.push_back(ExpandVariables(argument, container.environment));
    if (!IsUtf8(argument)) {
      throw field["command"].Locate(InvalidArgument("this is not UTF-8 text").WithAdvice("Save the file as UTF-8."));
    }
  }
  ReadMounts(field, container);
  // Nothing is ever pulled, and a port without a hostPort only documents what the program listens on.
  field["imagePullPolicy"].OneOf({"IfNotPresent", "Never"});
  for (const Field& port : field["ports"].Items()) {
    for (const char* key : {"name", "containerPort", "protocol"}) port[key].Skip();
  }
  return container;
}

}  // namespace berth::node

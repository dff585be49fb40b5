#include "node/agent/status.h"

#include <sys/socket.h>
#include <sys/un.h>

#include "node/agent/pod_resources.h"

namespace berth::node {
namespace {

// An address holds about 100 bytes, so the socket is named through its open folder.
struct SocketAddress {
  explicit SocketAddress(const Path& path) : folder(Open(path.parent_path(), O_PATH)) {
    (folder.path() / path.filename()).string().copy(address.sun_path, sizeof(address.sun_path) - 1);
  }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  Descriptor folder;
  sockaddr_un address = {.sun_family = AF_UNIX};
};

Descriptor MakeSocket(int flags) {
  return Descriptor(Check(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "open", "a socket"));
}

void SetTimeout(const Descriptor& connection, int direction, time_t limit_seconds) {
  const timeval limit = {.tv_sec = limit_seconds};
  setsockopt(connection.get(), SOL_SOCKET, direction, &limit, sizeof(limit));
}

Json Row(const Site& site, const std::string& name) {
  return {{"name", name}, {"agent", site.agent}, {"stateFolder", site.state_folder}, {"waitingFor", ""}};
}

Json RowFor(const Site& site, const ResourceStatus& status) {
  Json row = Row(site, status.resource->identity().name);
  row.update({{"state", StateName(status)}, {"wanted", status.is_wanted}, {"waitingFor", status.waiting_for}});
  if (status.error) row["advice"] = status.error->advice();
  row.update(status.resource->Details());
  return row;
}

Json DescribeRecords(const Site& site) {
  const auto context = std::make_shared<const Context>(Context{site});
  const auto restore = [&](Identity identity, const Json& record) {
    return RestoreResource(std::move(identity), record, context);
  };
  const Reconciler reconciler(site.records(), restore, nullptr);
  std::vector<ResourceStatus> statuses = reconciler.Statuses();
  for (ResourceStatus& status : statuses) status.waiting_for = "its agent";
  const Error problem = FailedPrecondition("the agent {} in {} is not running", site.agent, site.state_folder.string())
                            .WithAdvice(fmt::format("Start it again, or release what it held with `berth down "
                                                    "--state-dir {}`.",
                                                    site.state_folder.string()));
  return DescribeAgent(site, statuses, {}, std::span(&problem, statuses.empty() ? 0 : 1));
}

}  // namespace

std::string StateName(const ResourceStatus& status) {
  const std::string& kind = status.resource->identity().kind;
  const bool is_mount = kind == "volume" || kind == "mount";
  if (status.state == State::kUncertain) return "uncertain";
  if (status.state == State::kReady) return is_mount ? "mounted" : "ready";
  return is_mount ? "not mounted" : "absent";
}

Json DescribeAgent(const Site& site, std::span<const ResourceStatus> statuses,
                   const std::map<std::string, PodReport>& reports, std::span<const Error> problems) {
  Json lists;
  for (const char* list : {"pods", "volumes", "mounts", "devices", "problems"}) lists[list] = Json::array();
  std::map<std::string, Json> pods;
  std::map<std::string, std::string> fences;  // They are listed before their volumes.
  // A pod's allocation is listed before its containers, and is the better account of what it waits for.
  for (const ResourceStatus& status : statuses) {
    const Identity& identity = status.resource->identity();
    Json row = RowFor(site, status);
    if (identity.kind == "fence") {
      fences[identity.name] = status.waiting_for;
      continue;
    }
    if (identity.kind == "volume" && status.waiting_for.empty()) row["waitingFor"] = fences[identity.name];
    if (identity.kind == "volume" || identity.kind == "mount") {
      lists[identity.kind + "s"].push_back(row);
      continue;
    }
    Json& pod = pods.try_emplace(identity.name, row).first->second;
    if (identity.kind == "pod" && !pod.contains("advice")) pod.update(row);
    pod["phase"] = "Unknown";
    for (const std::string& device : row.value("devices", Strings())) {
      lists["devices"].push_back(Row(site, device));
      lists["devices"].back().update({{"state", "allocated"}, {"holder", "pod " + identity.name}});
    }
  }
  for (const auto& [name, report] : reports) {
    Json& pod = pods.try_emplace(name, Row(site, name)).first->second;
    pod.update(report.ToJson());
    pod.erase("version");
    if (!site.is_foreground()) pod["logs"] = site.results(name);
  }
  for (const auto& [name, pod] : pods) lists["pods"].push_back(pod);
  for (const Error& problem : problems) {
    lists["problems"].push_back({{"summary", problem.summary()}, {"advice", problem.advice()}});
  }
  return lists;
}

Json QueryAgent(const Site& site) {
  const SocketAddress address(site.socket());
  const Descriptor connection = MakeSocket(0);
  if (connect(connection.get(), address.get(), sizeof(sockaddr_un)) != 0) {
    if (errno != ENOENT && errno != ECONNREFUSED) ThrowErrno("connect to", site.socket());
    return DescribeRecords(site);
  }
  SetTimeout(connection, SO_RCVTIMEO, 30);
  std::string text;
  while (ReadSome(connection, text, site.socket())) continue;
  Json status = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (status.is_object()) return status;
  throw FailedPrecondition("the agent {} in {} gave no answer", site.agent, site.state_folder.string())
      .WithAdvice("It may be ending, or stopped. Try again.");
}

StatusServer::StatusServer(const Site& site) : listener_(MakeSocket(SOCK_NONBLOCK)) {
  RemoveFile(site.socket());
  Check(bind(listener_.get(), SocketAddress(site.socket()).get(), sizeof(sockaddr_un)), "bind", site.socket());
  Check(chmod(site.socket().c_str(), 0600), "set the mode of", site.socket());
  Check(listen(listener_.get(), SOMAXCONN), "listen on", site.socket());
}

void StatusServer::Answer(absl::FunctionRef<Json()> status) const try {
  const Descriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!connection) return;
  SetTimeout(connection, SO_SNDTIMEO, 1);
  WriteAll(connection.get(), ToText(status()), "the status");
  shutdown(connection.get(), SHUT_RDWR);  // A child that was forked just now has a copy.
} catch (const Error&) {
  return;  // The client reports that it got no answer.
}

}  // namespace berth::node

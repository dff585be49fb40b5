#include "node/agent/status.h"
#include "node/allocation/topology.h"
#include "node/berthd/commands.h"
#include "node/berthd/table.h"

namespace berth::node {
namespace {

void PrintStatus(const Json& status) {
  bool is_first = true;
  std::vector<Strings> rows = {{"POD", "PHASE", "QOS", "CORES", "AGENT", "WAITING FOR"}};
  for (const Json& pod : status["pods"]) {
    const std::string waiting = pod.value("waitingFor", "");
    const std::string message = pod.value("message", "");
    rows.push_back({pod["name"], pod["phase"], pod.value("qos", ""), FormatCpuList(pod.value("cores", CpuSet())),
                    pod["agent"], waiting.empty() ? message.substr(0, message.find('\n')) : waiting});
  }
  PrintTable(rows, is_first);

  const auto print = [&](const char* list, const Strings& heading, const Strings& keys) {
    rows = {heading};
    for (const Json& item : status[list]) {
      rows.emplace_back();
      for (const std::string& key : keys) rows.back().push_back(item.value(key, ""));
    }
    PrintTable(rows, is_first);
  };
  print("volumes", {"VOLUME", "STATE", "DEVICE", "SOURCE", "WAITING FOR"},
        {"name", "state", "device", "source", "waitingFor"});
  print("mounts", {"MOUNT", "STATE", "WAITING FOR"}, {"name", "state", "waitingFor"});
  print("devices", {"DEVICE", "STATE", "HOLDER"}, {"name", "state", "holder"});

  for (const auto& [name, list] : status.items()) {
    for (const Json& item : list) {
      if (!item.contains("advice")) continue;
      fmt::print("{}{}\n  advice: {}\n", std::exchange(is_first, false) ? "" : "\n",
                 item.value("summary", item.value("waitingFor", "")), item.value("advice", ""));
    }
  }
  if (is_first) fmt::print("Nothing is running or held.\n");
}

}  // namespace

void ShowStatus(const std::string& state_folder, bool as_json) {
  if (geteuid() != 0) throw FailedPrecondition("only root can see the agent's state").WithAdvice("Run it with sudo.");
  Json status = DescribeAgent({}, {}, {}, {});
  for (const Site& site : state_folder.empty() ? AllSites() : SitesIn(TrueName(state_folder))) {
    Json part;
    try {
      part = QueryAgent(site);
    } catch (const Error& error) {
      if (!Stat(site.folder())) continue;  // It has just ended.
      part = DescribeAgent(site, {}, {}, std::span(&error, 1));
    }
    for (const auto& [name, list] : part.items()) status[name].insert(status[name].end(), list.begin(), list.end());
  }
  if (as_json) return fmt::print("{}\n", ToText(status, 2));
  PrintStatus(status);
}

}  // namespace berth::node

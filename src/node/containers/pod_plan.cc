#include "node/containers/pod_plan.h"

namespace berth::node {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SubPathPlan, volume, sub_path, target)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ContainerPlan, name, is_init, image, group, cores, sub_paths)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PodPlan, version, restart_policy, grace_seconds, deadline_seconds, host_name,
                                   uses_host_network, uses_host_ipc, is_foreground, results, containers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ContainerReport, name, state, status, restarts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PodReport, version, phase, status, message, containers)

void PodPlan::Write(const PodFolder& folder) const { WriteState(folder.plan(), *this, Durability::kThisBoot); }

PodPlan PodPlan::Read(const PodFolder& folder) { return ReadState(folder.plan()).value().get<PodPlan>(); }

Json PodReport::ToJson() const { return *this; }

void PodReport::Write(const Path& results) const {
  MakeFolders(results);
  WriteState(results / "report.json", *this);
}

std::optional<PodReport> PodReport::Read(const Path& results, const std::string& version) {
  const std::optional<Json> state = ReadState(results / "report.json");
  if (!state || state->value("version", "") != version) return std::nullopt;
  return state->get<PodReport>();
}

}  // namespace berth::node

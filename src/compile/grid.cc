#include "compile/grid.h"

#include "base/error.h"

namespace berth {
namespace {

constexpr std::string_view kReplicas = "berth.replicas";
constexpr std::string_view kPartitions = "berth.partitions";

Grid ReadGrid(const Attributes& attributes, std::string_view replicas, std::string_view partitions) {
  const auto count = [&](std::string_view name) { return attributes.Find(name) != nullptr ? attributes.Int(name) : 1; };
  const Grid grid = {count(replicas), count(partitions)};
  grid.Check();
  return grid;
}

}  // namespace

void Grid::Check() const {
  if (replicas >= 1 && partitions >= 1 && partitions <= kMaxSize / replicas) return;
  throw InvalidArgument("a program runs on 1 to {} devices, got {} replicas of {} partitions", kMaxSize, replicas,
                        partitions)
      .WithAdvice("Use fewer devices. One device can have many cores.");
}

Grid DeclaredGrid(const Module& module) {
  return ReadGrid(module.attributes, "mhlo.num_replicas", "mhlo.num_partitions");
}

void SetParticipantGrid(Module& module, const Grid& grid) {
  module.attributes.Set(kReplicas, grid.replicas);
  module.attributes.Set(kPartitions, grid.partitions);
}

Grid ParticipantGrid(const Module& module) { return ReadGrid(module.attributes, kReplicas, kPartitions); }

}  // namespace berth

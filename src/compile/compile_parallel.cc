#include "compile/compile_parallel.h"

#include <map>

#include "compile/compile.h"
#include "compile/complex/split_complex.h"
#include "compile/flatten.h"
#include "compile/lower/lower.h"
#include "compile/place/clusters.h"
#include "compile/rewrite/prune.h"
#include "compile/shard/replicate.h"
#include "compile/specialize.h"

namespace berth {
namespace {

ParallelProgram CompilePartitioned(const Module& flat, const Target& target, const PartitionOptions& partitioning,
                                   const CompileOptions& options) {
  Partitioned partitioned = Partition(flat, partitioning);
  const auto program = std::make_shared<const Program>(Compile(
      partitioned.module, target, {.optimize = options.optimize, .flush_subnormals = options.flush_subnormals}));
  return {.name = program->name,
          .grid = partitioning.grid,
          .programs = {static_cast<size_t>(partitioning.grid.size()), program},
          .parameters = std::move(partitioned.parameters),
          .results = std::move(partitioned.results),
          .gatherings = std::move(partitioned.gatherings),
          .parameter_names = ArgumentNames(flat.entry())};
}

// Lowering passes an op's source line on to all that it makes of the op, so a line of its own for each device carries
// the pin through it.
class Pinner {
 public:
  Pinner(const std::string& module_name, absl::FunctionRef<std::optional<int>(const std::string&)> find_site)
      : unknown_line_(std::make_shared<const SourceLine>(SourceLine{.file = module_name})), find_site_(find_site) {}

  void Pin(const Region& region) {
    for (Op* op : region.ops) {
      if (op->location == nullptr || op->location->file.empty()) op->location = unknown_line_;
      if (op->attributes.Find(kDeviceAttribute) != nullptr) {
        op->location = LineOn(op->location, op->attributes.String(kDeviceAttribute));
      }
      for (const Region& inner : op->regions) Pin(inner);
    }
  }

  place::Pins pins;

 private:
  Location LineOn(const Location& line, const std::string& device) {
    Location& pinned = lines_[{line, device}];
    if (pinned != nullptr) return pinned;
    pinned = std::make_shared<const SourceLine>(*line);
    if (const std::optional<int> site = find_site_(device)) pins[pinned.get()] = *site;
    return pinned;
  }

  Location unknown_line_;
  absl::FunctionRef<std::optional<int>(const std::string&)> find_site_;
  std::map<std::pair<Location, std::string>, Location> lines_;
};

std::vector<Distribution> OnNoDevice(const std::vector<Type>& types, size_t participant_count) {
  std::vector<Distribution> distributions;
  for (const Type& type : types) {
    distributions.push_back({type, Dims(type.rank(), 1), Dims(participant_count, Distribution::kNoTile)});
  }
  return distributions;
}

}  // namespace

ParallelProgram CompileSharded(const Module& module, const Target& target, const PartitionOptions& partitioning,
                               const CompileOptions& options) {
  return CompilePartitioned(Specialize(Flatten(module), target, options), target, partitioning, options);
}

ParallelProgram CompileReplicated(const Module& module, const Target& target, int64_t count,
                                  std::span<const std::string> batch, const CompileOptions& options) {
  const Grid grid = {.partitions = count};
  grid.Check();
  Module flat = Specialize(Flatten(module), target, options);
  Replicate(flat, count, DeclaredBatch(module.entry(), batch));
  return CompilePartitioned(flat, target, {grid}, options);
}

PlacedProgram CompilePlaced(const Module& module, std::span<const Site> sites,
                            absl::FunctionRef<std::optional<int>(const std::string&)> find_site,
                            const CompileOptions& options) {
  Grid{.partitions = std::ssize(sites)}.Check();
  const Module flat = Flatten(module);
  Pinner pinner(flat.name, find_site);
  pinner.Pin(flat.entry().body);
  Function lowered = Lower(flat, *sites[0].target, options);
  const Program whole = SignatureOf(flat, lowered, options);
  Function function = Prune(SplitComplex(std::move(lowered), options.optimize), /*simplify=*/false);

  std::vector<bool> is_host;
  for (const Site& site : sites) is_host.push_back(site.is_host);
  auto [clusters, windows] =
      place::CutIntoClusters(function, place::ChooseHomes(function, pinner.pins, is_host), is_host);

  PlacedProgram placed = {{.name = whole.name,
                           .grid = {.partitions = std::ssize(clusters)},
                           .parameters = OnNoDevice(whole.parameter_types, clusters.size()),
                           .results = OnNoDevice(whole.result_types, clusters.size())}};
  for (size_t i = 0; i < windows.size(); ++i) placed.program.parameters[i].window = windows[i];
  for (const place::Cluster& cluster : clusters) {
    for (const int64_t parameter : cluster.parameters)
      placed.program.parameters[parameter].tiles[placed.sites.size()] = 0;
    for (const int64_t result : cluster.results) placed.program.results[result].tiles[placed.sites.size()] = 0;
    Program program = {.name = whole.name,
                       .parameter_types = TypesOf(cluster.function.body.arguments),
                       .result_types = TypesOf(cluster.function.body.results),
                       .flushes_subnormals = whole.flushes_subnormals};
    Schedule(cluster.function, {}, *sites[cluster.device].target, options, program);
    placed.program.programs.push_back(std::make_shared<const Program>(std::move(program)));
    placed.sites.push_back(cluster.device);
  }
  return placed;
}

}  // namespace berth

#include "compile/schedule/blockwise.h"

#include <algorithm>
#include <ranges>

#include "base/math.h"
#include "compile/core/points.h"
#include "compile/memory/plan_memory.h"
#include "compile/schedule/chain.h"

namespace berth {
namespace {

// These two keep the search linear.
constexpr size_t kMaxChainLength = 12;
constexpr size_t kMaxSkippedSteps = 4;
// A chain is worth cutting if a link fills this many blocks.
constexpr int64_t kMinBlocks = 4;
// Each block packs again the operand of a product that the cut does not move, which takes this many rows to pay for.
constexpr int64_t kMinProductRows = 96;
constexpr int64_t kRowUnit = 48;  // A multiple of the sides of every tile of a product.

// How a chain is cut. Each level but the last keeps one slab, which the next level cuts further.
struct Level {
  Chain::Cut cut;
  int64_t slabs_per_block;
};

// The fewest slabs that make a block whose products are still efficient, or nothing if no block does.
std::optional<int64_t> FewestSlabs(Chain& chain, const Chain::Cut& cut, const Target& target) {
  int64_t slabs = 1;
  for (size_t i = 0; i < cut.axes.size(); ++i) {
    const auto* product = std::get_if<Contraction>(&chain.steps()[i].work);
    if (product == nullptr) continue;
    const int axis = cut.axes[i];
    for (const auto& [shared, moving] : {std::pair(&product->lhs, &product->rhs), {&product->rhs, &product->lhs}}) {
      if (shared->strides[axis] != 0) continue;
      int64_t bytes = ByteWidth(product->type);
      int64_t rows = 1;
      for (size_t other = 0; other < product->extents.size(); ++other) {
        const bool is_row = moving->strides[other] != 0 && product->result.strides[other] != 0;
        if (shared->strides[other] != 0) bytes *= product->extents[other];
        if (shared->strides[other] == 0 && is_row) rows *= product->extents[other];
      }
      if (bytes > 2 * target.block_bytes) return std::nullopt;
      slabs = std::max(slabs, CeilDiv(kMinProductRows * cut.count, rows));
    }
  }
  return 2 * slabs <= cut.count ? std::optional(slabs) : std::nullopt;
}

int64_t LargestLink(Chain& chain) {
  int64_t largest = 0;
  for (const auto& [buffer, bytes] : chain.Links()) largest = std::max(largest, bytes);
  return largest;
}

// None if the blocks would still be too large for the cache.
std::vector<Level> PlanLevels(Chain chain, const Target& target) {
  std::vector<Level> levels;
  while (LargestLink(chain) > target.block_bytes) {
    const std::optional<Chain::Cut> cut = chain.FindCut();
    const std::optional<int64_t> fewest = cut ? FewestSlabs(chain, *cut, target) : std::nullopt;
    if (!cut || !fewest) break;
    const int64_t most = std::max(*fewest, target.block_bytes / (LargestLink(chain) / cut->count));
    // An even number of blocks of about one size shares out best.
    int64_t slabs = CeilDiv(cut->count, RoundUp(CeilDiv(cut->count, most), 2));
    if (slabs > kRowUnit) slabs = RoundUp(slabs, kRowUnit);
    levels.push_back({*cut, slabs});
    chain.Narrow(*cut, slabs);
    if (slabs > 1) break;
  }
  if (LargestLink(chain) > kMinBlocks * target.block_bytes) levels.clear();
  return levels;
}

// Gives an axis that was narrowed to one point no stride, and takes it out.
void DropShortAxes(Step& step) {
  Dims& extents = ExtentsOf(step);
  for (int axis = static_cast<int>(extents.size()) - 1; axis >= 0; --axis) {
    if (extents[axis] != 1) continue;
    for (const Access& access : AccessesOf(step)) access.index->strides.erase(access.index->strides.begin() + axis);
    extents.erase(extents.begin() + axis);
    if (auto* kernel = std::get_if<Kernel>(&step.work)) {
      const auto without_axis = [&](AxisSet axes) {
        return (axes & (AxisBit(axis) - 1)) | (axes >> (axis + 1) << axis);
      };
      kernel->sequential_axes = without_axis(kernel->sequential_axes);
      for (Node& node : kernel->nodes) node.axes = without_axis(node.axes);
    }
  }
}

// Makes the step that runs a chain. Its bodies number their buffers as the windows are: first what they read, then what
// they write, and then the links that nothing else needs.
class BlockwiseBuilder {
 public:
  BlockwiseBuilder(Program& program, const Target& target, const std::vector<int>& reader_counts, Chain chain,
                   const std::vector<Level>& levels)
      : program_(program), target_(target), reader_counts_(reader_counts), chain_(std::move(chain)), levels_(levels) {}

  Step Build() && {
    distances_.resize(chain_.steps().size());
    for (const Level& level : levels_) {
      blockwise_.counts.push_back(CeilDiv(level.cut.count, level.slabs_per_block));
      for (size_t i = 0; i < distances_.size(); ++i) {
        const int64_t extent = ExtentsOf(chain_.steps()[i])[level.cut.axes[i]];
        distances_[i].push_back(extent / level.cut.count * level.slabs_per_block);
      }
      if (&level != &levels_.back()) chain_.Narrow(level.cut, 1);
    }
    for (size_t i = 0; i < distances_.size(); ++i) CountFromBlock(i);

    const Level& last = levels_.back();
    blockwise_.bodies.push_back(BodyOf(last.slabs_per_block));
    if (const int64_t rest = last.cut.count % last.slabs_per_block; rest != 0)
      blockwise_.bodies.push_back(BodyOf(rest));
    for (const Step& step : chain_.steps()) std::ranges::copy(step.sources, std::back_inserter(step_.sources));
    step_.work = std::move(blockwise_);
    return std::move(step_);
  }

 private:
  // How far an index moves from one block to the next, at each level.
  Dims BlockStrides(size_t step, const AffineIndex& index, int64_t unit) const {
    Dims strides;
    for (size_t i = 0; i < levels_.size(); ++i) {
      strides.push_back(index.strides[levels_[i].cut.axes[step]] * distances_[step][i] * unit);
    }
    return strides;
  }

  // An index node counts from the start of the block, so the block's own position is added to it, from a table.
  void CountFromBlock(size_t step) {
    auto* kernel = std::get_if<Kernel>(&chain_.steps()[step].work);
    if (kernel == nullptr) return;
    std::vector<Node> nodes;
    std::vector<NodeId> new_ids;
    for (Node& node : kernel->nodes) {
      for (NodeId& input : node.inputs) input = input == kNoNode ? kNoNode : new_ids[input];
      nodes.push_back(node);
      const auto id = static_cast<NodeId>(nodes.size()) - 1;
      if (node.kind == NodeKind::kIndex) {
        const BufferId table = TableOf(node.type, {0, BlockStrides(step, node.index, 1)});
        const AffineIndex still{0, Dims(kernel->extents.size(), 0)};
        nodes.push_back({.kind = NodeKind::kLoad, .type = node.type, .buffer = table, .index = still});
        nodes.push_back({NodeKind::kApply, node.type, OpKind::kAdd, {id, id + 1, kNoNode}, node.axes});
      }
      new_ids.push_back(static_cast<NodeId>(nodes.size()) - 1);
    }
    kernel->nodes = std::move(nodes);
  }

  BufferId TableOf(ElementType type, const AffineIndex& origin) {
    Dims origins;
    ForEachPoint(blockwise_.counts, [&](const Dims& block) { origins.push_back(PositionAt(origin, block)); });
    const Literal table = Literal::FromInts(type, blockwise_.counts, origins);
    const auto buffer = static_cast<BufferId>(program_.buffers.size());
    program_.buffers.push_back({table.type().byte_size()});
    program_.constants.push_back({buffer, table});
    return buffer;
  }

  bool IsTable(BufferId buffer) const { return buffer >= std::ssize(reader_counts_); }

  bool IsPrivate(BufferId link) {
    int readers = 0;
    for (const Step& step : chain_.steps()) readers += static_cast<int>(std::ranges::count(step.reads, link));
    return readers == reader_counts_[link];
  }

  BufferId AddWindow(Program& body, size_t step, const Access& access) {
    const BufferId outer = *access.buffer;
    (access.kind == Access::kRead ? step_.reads : step_.writes).push_back(outer);
    Dims strides = BlockStrides(step, *access.index, ByteWidth(access.type));
    if (IsTable(outer)) {
      strides = RowMajorStrides(blockwise_.counts);
      for (int64_t& stride : strides) stride *= ByteWidth(access.type);
    }
    blockwise_.strides.push_back(std::move(strides));
    body.buffers.push_back({program_.buffers[outer].size});
    return static_cast<BufferId>(body.buffers.size()) - 1;
  }

  std::shared_ptr<const Program> BodyOf(int64_t slabs) {
    Chain block = chain_;
    block.Narrow(levels_.back().cut, slabs);
    const absl::flat_hash_map<BufferId, int64_t> links = block.Links();
    step_.reads.clear();
    step_.writes.clear();
    blockwise_.strides.clear();

    Program body;
    std::vector<std::pair<BufferId*, BufferId>> renamings;
    absl::flat_hash_map<BufferId, BufferId> inner_links;
    const auto for_each_access = [&](Access::Kind kind, auto visit) {
      for (size_t i = 0; i < block.steps().size(); ++i) {
        for (const Access& access : AccessesOf(block.steps()[i])) {
          if (access.kind == kind) visit(i, access, links.contains(*access.buffer));
        }
      }
    };
    for_each_access(Access::kRead, [&](size_t step, const Access& access, bool is_link) {
      if (is_link) return;
      body.parameters.push_back({AddWindow(body, step, access)});
      renamings.emplace_back(access.buffer, body.parameters.back().buffer);
    });
    for_each_access(Access::kWrite, [&](size_t step, const Access& access, bool is_link) {
      const auto inner = static_cast<BufferId>(body.buffers.size());
      if (is_link && IsPrivate(*access.buffer)) {
        body.buffers.push_back({links.at(*access.buffer)});
      } else {
        body.main.results.push_back(AddWindow(body, step, access));
      }
      inner_links[*access.buffer] = inner;
      renamings.emplace_back(access.buffer, inner);
    });
    for_each_access(Access::kRead, [&](size_t /*step*/, const Access& access, bool is_link) {
      if (is_link) renamings.emplace_back(access.buffer, inner_links.at(*access.buffer));
    });
    for (const auto& [buffer, inner] : renamings) *buffer = inner;

    for (Step& step : block.steps()) {
      DropShortAxes(step);
      if (std::holds_alternative<Kernel>(step.work)) ListBuffers(step);
    }
    body.main.steps = std::move(block.steps());
    PlanMemory(body, target_);
    return std::make_shared<const Program>(std::move(body));
  }

  Program& program_;
  const Target& target_;
  const std::vector<int>& reader_counts_;
  Chain chain_;
  const std::vector<Level>& levels_;
  std::vector<Dims> distances_;  // By step and level: how many points of the step's axis a block takes.
  Blockwise blockwise_;
  Step step_;
};

class ChainFinder {
 public:
  ChainFinder(Program& program, const Target& target)
      : program_(program),
        target_(target),
        reader_counts_(program.buffers.size()),
        writer_counts_(program.buffers.size()) {
    Count(program.main);
    Visit(program.main);
  }

 private:
  void Count(const Block& block) {
    for (const Step& step : block.steps) {
      for (const BufferId buffer : step.reads) ++reader_counts_[buffer];
      for (const BufferId buffer : step.writes) ++writer_counts_[buffer];
      if (step.update) ++reader_counts_[step.update->before];
      for (const Block* inner : BlocksOf(step)) Count(*inner);
    }
    for (const BufferId buffer : block.results) ++reader_counts_[buffer];
  }

  bool IsLarge(int64_t bytes) const { return bytes >= kMinBlocks * target_.block_bytes; }

  void Visit(Block& block) {
    std::vector<Step> steps;
    for (std::span<Step> rest = block.steps; !rest.empty();) {
      Step& step = rest.front();
      for (const Block* inner : BlocksOf(step)) Visit(*const_cast<Block*>(inner));
      const auto is_large = [&](BufferId buffer) { return IsLarge(program_.buffers[buffer].size); };
      const size_t taken =
          CanJoinChain(step) && std::ranges::any_of(step.writes, is_large) ? TakeChain(rest, steps) : 0;
      if (taken == 0) steps.push_back(std::move(step));
      rest = rest.subspan(std::max<size_t>(taken, 1));
    }
    block.steps = std::move(steps);
  }

  bool CanCut(Chain& chain) const {
    const auto has_one_writer = [&](const auto& link) { return writer_counts_[link.first] == 1; };
    const std::optional<Chain::Cut> cut = chain.FindCut();
    return cut && std::ranges::all_of(chain.Links(), has_one_writer) && FewestSlabs(chain, *cut, target_);
  }

  static bool ReadsFrom(const Step& step, Chain& chain) {
    return std::ranges::any_of(chain.steps(), [&](const Step& earlier) {
      return std::ranges::find_first_of(step.reads, earlier.writes) != step.reads.end();
    });
  }

  // If a chain starts at the first candidate, adds it to `steps`, after the unrelated steps that it reaches over.
  // Returns how many candidates that takes.
  size_t TakeChain(std::span<Step> candidates, std::vector<Step>& steps) {
    Chain chain(program_);
    chain.Add(candidates[0]);
    std::vector<size_t> skipped;
    size_t taken = 0;
    size_t level_count = 1;
    for (size_t i = 1; i < candidates.size() && CanJoinChain(candidates[i]); ++i) {
      if (chain.steps().size() == kMaxChainLength || skipped.size() == kMaxSkippedSteps) break;
      if (!ReadsFrom(candidates[i], chain)) {
        skipped.push_back(i);
        continue;
      }
      chain.Add(candidates[i]);
      // A step that would keep the blocks from getting small is left out.
      const size_t levels = CanCut(chain) ? PlanLevels(chain, target_).size() : 0;
      if (levels < level_count || !IsLarge(LargestLink(chain))) {
        chain.RemoveLast();
        break;
      }
      level_count = levels;
      taken = i + 1;
    }
    if (taken == 0) return 0;
    for (const size_t i : skipped) {
      if (i < taken) steps.push_back(std::move(candidates[i]));
    }
    const std::vector<Level> levels = PlanLevels(chain, target_);
    steps.push_back(BlockwiseBuilder(program_, target_, reader_counts_, std::move(chain), levels).Build());
    return taken;
  }

  Program& program_;
  const Target& target_;
  // By buffer.
  std::vector<int> reader_counts_;
  std::vector<int> writer_counts_;
};

}  // namespace

void RunInBlocks(Program& program, const Target& target) {
  if (target.block_bytes > 0) ChainFinder(program, target);
}

}  // namespace berth

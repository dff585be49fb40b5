#include "compile/memory/sharing.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <limits>

namespace berth {
namespace {

// A carry up to this size is copied back after each round, which keeps its address fixed.
constexpr int64_t kMaxCopiedCarry = 1024;
constexpr int kEndOfBlock = std::numeric_limits<int>::max();

// Includes what the step's own blocks read.
template <typename Visit>
void ForEachRead(const Step& step, Visit& visit) {
  for (const BufferId buffer : step.reads) visit(buffer);
  if (step.update) visit(step.update->before);
  for (const Block* block : BlocksOf(step)) {
    for (const Step& inner : block->steps) ForEachRead(inner, visit);
    for (const BufferId buffer : block->results) visit(buffer);
  }
}

// Follows each result of a block back through the updates and loops that made it.
std::vector<BufferId> OriginsOfResults(const Block& block) {
  absl::flat_hash_map<BufferId, BufferId> origins;
  const auto origin_of = [&](BufferId buffer) { return origins.try_emplace(buffer, buffer).first->second; };
  for (const Step& step : block.steps) {
    if (step.update) origins.emplace(step.update->after, origin_of(step.update->before));
    if (!std::holds_alternative<Loop>(step.work)) continue;
    for (size_t i = 0; i < step.writes.size(); ++i) origins.emplace(step.writes[i], origin_of(step.reads[i]));
  }
  std::vector<BufferId> results;
  for (const BufferId result : block.results) results.push_back(origin_of(result));
  return results;
}

// A chain is a run of buffers that each take over the memory of the one before; its first buffer stands for it.
class Sharer {
 public:
  explicit Sharer(Program& program)
      : program_(program), homes_(program.buffers.size()), facts_(program.buffers.size()) {
    for (size_t i = 0; i < program.parameters.size(); ++i) {
      const Program::Parameter& parameter = program.parameters[i];
      homes_[parameter.buffer].fixed = {program.ParameterBase(i)};
      if (parameter.is_donated) facts_[parameter.buffer].owner = &program.main;
    }
    for (size_t i = 0; i < program.constants.size(); ++i) {
      homes_[program.constants[i].buffer].fixed = {program.ConstantBase(i)};
    }
    program.base_count = program.ConstantBase(program.constants.size());
    PlanSteps(program.main);
    PlaceResults();
    InsertCopies(program.main);
  }

  std::vector<Home> TakeHomes() { return std::move(homes_); }

 private:
  struct Facts {
    const Block* owner = nullptr;  // The block that may overwrite it.
    std::optional<BufferId> chain;
    // Positions among the owner's steps. For the first buffer of a chain, last_read covers the whole chain.
    int first_write = -1;
    int last_read = -1;
    bool is_taken = false;  // It holds a result of its block.
  };

  struct PlannedCopy {
    int position;  // Of the step that it goes in front of.
    Step step;
  };

  BufferId Chain(BufferId buffer) const { return facts_[buffer].chain.value_or(buffer); }

  BufferId NewBuffer(BufferId like) {
    program_.buffers.push_back({program_.buffers[like].size});
    homes_.emplace_back();
    facts_.emplace_back();
    return static_cast<BufferId>(facts_.size()) - 1;
  }

  void FindReadsAndWrites(const Block& block) {
    int position = 0;
    auto note_read = [&](BufferId buffer) {
      if (facts_[buffer].owner == &block) facts_[buffer].last_read = position;
    };
    for (const Step& step : block.steps) {
      ForEachRead(step, note_read);
      for (const BufferId buffer : step.writes) {
        if (facts_[buffer].owner == nullptr) facts_[buffer] = {.owner = &block, .first_write = position};
        facts_[buffer].last_read = position;
      }
      ++position;
    }
    position = kEndOfBlock;
    for (const BufferId buffer : block.results) note_read(buffer);
  }

  void PlanSteps(Block& block) {
    FindReadsAndWrites(block);
    for (int position = 0; position < std::ssize(block.steps); ++position) {
      Step& step = block.steps[position];
      auto* loop = std::get_if<Loop>(&step.work);
      if (step.update || loop != nullptr) StartFromOperands(block, position);
      if (loop != nullptr) PlanLoop(*loop, step);
      if (auto* branch = std::get_if<Branch>(&step.work)) PlanBranch(*branch, block, position);
    }
  }

  // Adds the copies that were planned for a block, once nothing else is left to decide about it.
  void InsertCopies(Block& block) {
    auto planned = copies_.extract(&block);
    if (planned.empty()) return;
    std::vector<Step> steps;
    auto copy = planned.mapped().begin();
    for (int position = 0; position < std::ssize(block.steps); ++position) {
      for (; copy != planned.mapped().end() && copy->position == position; ++copy)
        steps.push_back(std::move(copy->step));
      steps.push_back(std::move(block.steps[position]));
    }
    for (; copy != planned.mapped().end(); ++copy) steps.push_back(std::move(copy->step));
    block.steps = std::move(steps);
  }

  void PlanCopy(const Block& block, int position, BufferId from, BufferId to) {
    Step copy{.work = Copy{}, .reads = {from}, .writes = {to}};
    if (position != kEndOfBlock) copy.sources = block.steps[position].sources;
    if (program_.buffers[to].size > 0) copies_[&block].push_back({position, std::move(copy)});
  }

  bool IsLastRead(BufferId buffer, const Block& block, int position) const {
    return facts_[buffer].owner == &block && facts_[Chain(buffer)].last_read == position;
  }

  void TakeOver(BufferId operand, BufferId result) {
    facts_[result].chain = Chain(operand);
    homes_[result].shares_with = Chain(operand);
    facts_[Chain(operand)].last_read = facts_[result].last_read;
    NoteOverwritten(Chain(operand));
  }

  // An update or a loop starts with an operand's value in its result. It takes the operand's memory if it is the last
  // to read it and reads it in no other way; otherwise a copy goes in front of it.
  void StartFromOperands(const Block& block, int position) {
    const Step& step = block.steps[position];
    absl::flat_hash_map<BufferId, int> read_counts;
    auto count_read = [&](BufferId buffer) { ++read_counts[buffer]; };
    ForEachRead(step, count_read);
    const auto start = [&](BufferId operand, BufferId result) {
      const bool can_take_over = IsLastRead(operand, block, position) && read_counts[operand] == 1;
      can_take_over ? TakeOver(operand, result) : PlanCopy(block, position, operand, result);
    };
    if (step.update) return start(step.update->before, step.update->after);
    for (size_t i = 0; i < step.writes.size(); ++i) start(step.reads[i], step.writes[i]);
  }

  // Parameters are the program's first buffers.
  bool IsParameter(BufferId buffer) const { return buffer < std::ssize(program_.parameters); }
  void NoteOverwritten(BufferId buffer) {
    if (IsParameter(buffer)) program_.parameters[buffer].is_overwritten = true;
  }

  // The chain of a block's result, free to be placed anywhere: its own, or else that of a copy at the end of the block.
  BufferId TakeResult(Block& block, BufferId result) {
    BufferId chain = Chain(result);
    const Facts& facts = facts_[chain];
    if (facts.owner != &block || facts.first_write < 0 || facts.is_taken) {
      chain = NewBuffer(result);
      facts_[chain].first_write = kEndOfBlock;
      PlanCopy(block, kEndOfBlock, result, chain);
    }
    facts_[chain].is_taken = true;
    return chain;
  }

  // Whether the chain `next` can use the memory of the chain `old`.
  bool CanReplace(const Block& block, BufferId old, BufferId next) const {
    const int position = facts_[next].first_write;
    if (facts_[old].last_read != position) return facts_[old].last_read < position;
    if (position == kEndOfBlock) return false;
    const Step& step = block.steps[position];
    const auto* kernel = std::get_if<Kernel>(&step.work);
    return kernel != nullptr && !step.update && WorksInPlace(*kernel, old, next);
  }

  // Whether each element of `old` is used only for the same element of `next`, and before that is stored.
  bool WorksInPlace(const Kernel& kernel, BufferId old, BufferId next) const {
    const auto writes_next = [&](const Node& node) { return node.kind == NodeKind::kStore && node.buffer == next; };
    if (kernel.sequential_axes != 0 || std::ranges::count_if(kernel.nodes, writes_next) != 1) return false;
    const auto store = std::ranges::find_if(kernel.nodes, writes_next);
    if (AxesOf(store->index) != AxisBit(kernel.axis_count()) - 1) return false;
    for (auto node = kernel.nodes.begin(); node != kernel.nodes.end(); ++node) {
      for (const NodeId id : node->inputs) {
        if (id == kNoNode) continue;
        const Node& input = kernel.nodes[id];
        if (input.kind != NodeKind::kLoad || Chain(input.buffer) != old) continue;
        const bool is_same_element = input.index == store->index && input.dynamic_offset() == kNoNode &&
                                     ByteWidth(input.type) == ByteWidth(store->type);
        if (!is_same_element || node > store) return false;
      }
    }
    return true;
  }

  void PlanLoop(Loop& loop, const Step& step) {
    Block& body = loop.body;
    for (size_t i = 0; i < loop.carries.size(); ++i) {
      homes_[loop.carries[i]].shares_with = step.writes[i];
      facts_[loop.carries[i]].owner = &body;
    }
    PlanSteps(loop.condition);
    PlanSteps(body);

    // These go last, since they overwrite what the other copies may still read.
    std::vector<std::pair<BufferId, BufferId>> copies_back;
    for (size_t i = 0; i < loop.carries.size(); ++i) {
      const BufferId carry = loop.carries[i];
      if (Chain(body.results[i]) == carry) continue;
      const BufferId next = TakeResult(body, body.results[i]);
      if (CanReplace(body, carry, next)) {
        homes_[next].shares_with = carry;
      } else if (program_.buffers[carry].size <= kMaxCopiedCarry) {
        copies_back.emplace_back(next, carry);
      } else {
        const int current_base = program_.base_count++;
        const int next_base = program_.base_count++;
        loop.swaps.push_back({current_base, next_base, step.writes[i], NewBuffer(carry)});
        homes_[carry] = {.fixed = Place{current_base}};
        homes_[next] = {.fixed = Place{next_base}};
      }
    }
    for (const auto& [next, carry] : copies_back) PlanCopy(body, kEndOfBlock, next, carry);
    InsertCopies(loop.condition);
    InsertCopies(body);
  }

  // For each result, the array from outside that some branch updates or passes on as that result, if the branching is
  // the last to read it.
  std::vector<std::optional<BufferId>> InheritedBuffers(const Branch& branch, const Block& outer, int position) const {
    std::vector<std::optional<BufferId>> inherited(branch.blocks[0].results.size());
    for (const Block& block : branch.blocks) {
      const std::vector<BufferId> origins = OriginsOfResults(block);
      for (size_t i = 0; i < origins.size(); ++i) {
        const bool is_free = IsLastRead(origins[i], outer, position) && std::ranges::count(inherited, origins[i]) == 0;
        if (is_free && !inherited[i]) inherited[i] = origins[i];
      }
    }
    return inherited;
  }

  // Each block owns the inherited buffers while it is planned, and leaves its results in them as a loop's body does.
  void PlanBranch(Branch& branch, const Block& outer, int position) {
    const std::vector<BufferId>& results = outer.steps[position].writes;
    const std::vector<std::optional<BufferId>> inherited = InheritedBuffers(branch, outer, position);
    std::vector<std::pair<BufferId, Facts>> outer_facts;
    for (size_t i = 0; i < results.size(); ++i) {
      if (!inherited[i]) continue;
      TakeOver(*inherited[i], results[i]);
      outer_facts.emplace_back(*inherited[i], facts_[*inherited[i]]);
    }
    for (Block& block : branch.blocks) {
      for (const auto& [buffer, facts] : outer_facts) facts_[buffer] = {.owner = &block};
      PlanSteps(block);
      std::vector<std::pair<BufferId, BufferId>> copies_back;
      for (size_t i = 0; i < results.size(); ++i) {
        if (Chain(block.results[i]) == inherited[i]) continue;
        const BufferId result = TakeResult(block, block.results[i]);
        if (!inherited[i] || CanReplace(block, *inherited[i], result)) {
          homes_[result].shares_with = results[i];
        } else {
          copies_back.emplace_back(result, results[i]);
        }
      }
      for (const auto& [from, to] : copies_back) PlanCopy(block, kEndOfBlock, from, to);
      InsertCopies(block);
    }
    for (const auto& [buffer, facts] : outer_facts) facts_[buffer] = facts;
  }

  bool IsFreeDonor(BufferId buffer) const {
    return IsParameter(buffer) && program_.parameters[buffer].is_donated && !facts_[buffer].is_taken;
  }

  void PlaceResults() {
    Block& main = program_.main;
    program_.result_donors.resize(main.results.size());
    for (size_t i = 0; i < main.results.size(); ++i) {
      const BufferId chain = Chain(main.results[i]);
      if (!IsFreeDonor(chain)) continue;
      facts_[chain].is_taken = true;
      program_.result_donors[i] = chain;
    }
    absl::flat_hash_map<int64_t, std::vector<BufferId>> donors_by_size;
    for (const Program::Parameter& parameter : program_.parameters) {
      if (IsFreeDonor(parameter.buffer))
        donors_by_size[program_.buffers[parameter.buffer].size].push_back(parameter.buffer);
    }
    for (size_t i = 0; i < main.results.size(); ++i) {
      if (program_.result_donors[i]) continue;
      const BufferId result = TakeResult(main, main.results[i]);
      homes_[result].fixed = {program_.ResultBase(i)};
      std::vector<BufferId>& donors = donors_by_size[program_.buffers[result].size];
      const auto donor = std::ranges::find_if(donors, [&](BufferId old) { return CanReplace(main, old, result); });
      if (donor == donors.end()) continue;
      program_.result_donors[i] = *donor;
      homes_[result] = {.shares_with = *donor};
      NoteOverwritten(*donor);
      donors.erase(donor);
    }
  }

  Program& program_;
  std::vector<Home> homes_;
  std::vector<Facts> facts_;
  absl::flat_hash_map<const Block*, std::vector<PlannedCopy>> copies_;
};

}  // namespace

std::vector<Home> ShareBuffers(Program& program) { return Sharer(program).TakeHomes(); }

}  // namespace berth

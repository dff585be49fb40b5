#include "compile/memory/plan_memory.h"

#include "compile/memory/arena.h"
#include "compile/memory/sharing.h"

namespace berth {
namespace {

// Numbers all the steps, those inside loops and branches too, and finds when each piece of the arena is in use.
class LifetimeFinder {
 public:
  LifetimeFinder(const Program& program, const std::vector<BufferId>& holders, const std::vector<Home>& homes)
      : program_(program), holders_(holders), homes_(homes), lifetimes_(homes.size()) {
    VisitBlock(program.main);
  }

  const std::vector<Lifetime>& lifetimes() const { return lifetimes_; }

 private:
  void Touch(BufferId buffer) {
    const BufferId holder = holders_[buffer];
    if (homes_[holder].fixed) return;
    Lifetime& lifetime = lifetimes_[holder];
    if (lifetime.first_step == 0) lifetime = {program_.buffers[holder].size, now_};
    lifetime.last_step = now_;
    touched_.push_back(holder);
  }

  void VisitBlock(const Block& block) {
    for (const Step& step : block.steps) VisitStep(step);
    for (const BufferId buffer : block.results) Touch(buffer);
  }

  void VisitStep(const Step& step) {
    const int start = ++now_;
    const size_t first_touched = touched_.size();
    for (const BufferId buffer : step.reads) Touch(buffer);
    for (const BufferId buffer : step.writes) Touch(buffer);
    if (const auto* loop = std::get_if<Loop>(&step.work)) {
      for (const Loop::Swap& swap : loop->swaps) Touch(swap.spare);
    }
    for (const Block* block : BlocksOf(step)) VisitBlock(*block);
    // What was there before a loop is read again in its next round.
    for (const BufferId holder : std::span(touched_).subspan(first_touched)) {
      if (lifetimes_[holder].first_step <= start) lifetimes_[holder].last_step = now_;
    }
  }

  const Program& program_;
  const std::vector<BufferId>& holders_;
  const std::vector<Home>& homes_;
  std::vector<Lifetime> lifetimes_;
  std::vector<BufferId> touched_;
  int now_ = 0;
};

}  // namespace

void PlanMemory(Program& program, const Target& target) {
  const std::vector<Home> homes = ShareBuffers(program);
  std::vector<BufferId> holders(homes.size());
  for (BufferId buffer = 0; buffer < std::ssize(homes); ++buffer) {
    BufferId& holder = holders[buffer];
    for (holder = buffer; homes[holder].shares_with;) holder = *homes[holder].shares_with;
  }
  const ArenaPlan arena = PlanArena(LifetimeFinder(program, holders, homes).lifetimes(), target.alignment);
  program.arena_size = arena.size;
  for (BufferId buffer = 0; buffer < std::ssize(homes); ++buffer) {
    const BufferId holder = holders[buffer];
    program.buffers[buffer].place = homes[holder].fixed.value_or(Place{Program::kArenaBase, arena.offsets[holder]});
  }
}

}  // namespace berth

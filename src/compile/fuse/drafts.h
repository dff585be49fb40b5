#pragma once

#include <absl/functional/function_ref.h>

#include <deque>
#include <optional>
#include <vector>

#include "compile/fuse/kernel_builder.h"
#include "compile/fuse/value_facts.h"
#include "compile/program.h"
#include "compile/target.h"

namespace berth {

inline constexpr size_t kMaxSearchedUses = 32;
// Below this many points a kernel's start-up matters more than its memory traffic, so unrelated ops share one.
inline constexpr int64_t kSmallKernelPoints = 4096;

// A higher number runs earlier.
using StepId = int;

struct Use {
  StepId step;
  NodeId load;  // kNoNode if the step needs the whole value in memory.
};
using Uses = std::vector<Use>;

struct Draft {
  Step step;
  int block = 0;
  std::optional<KernelBuilder> kernel;
  bool is_scatter = false;  // Its sequential axes order its stores, so it cannot reduce.
  // For each node, whether the kernel uses it at more points than it has, as softmax does the maximum of a row.
  std::vector<bool> is_broadcast;
};

// The steps of a program while fusion works on them: what each has asked for, and how an op becomes part of one.
// Which op goes where is decided in fusion.cc.
class Drafts {
 public:
  Drafts(const Function& function, const ValueFacts& facts, const Target& target, bool optimize, Program& program);

  // The steps that `add_steps` opens, last first, become the block.
  Block BuildBlock(const Values& results, absl::FunctionRef<void()> add_steps);

  // Each opens a step that runs before all those opened so far.
  StepId OpenStep(const Op* op = nullptr);
  StepId OpenKernel(int64_t point_count);
  StepId next_step() const { return static_cast<StepId>(drafts_.size()); }

  Draft& operator[](StepId step) { return drafts_[step]; }
  KernelBuilder& KernelOf(StepId step) { return *drafts_[step].kernel; }
  // Whether the step is a kernel of the current block that can take more ops.
  bool HasRoom(StepId step) const;
  // A recent kernel of `count` independent points that has room and runs before `user`.
  std::optional<StepId> Sibling(int64_t count, StepId user, absl::FunctionRef<bool(StepId)> accept);

  BufferId BufferOf(const Value* value);
  void SetBuffer(const Value* value, BufferId buffer) { buffers_[value->id] = buffer; }
  Uses& UsesOf(const Value* value) { return uses_[value->id]; }

  // Buffers that hold the value by the time `user` runs.
  BufferId InMemory(const Value* value, StepId user);
  BufferId Filled(Scalar value, int64_t count, StepId user);
  // One of the value's size whose contents do not matter.
  BufferId Unfilled(const Value* like, StepId user);
  // A node of the step's kernel for `value` at the positions `index`.
  NodeId Request(StepId step, const Value* value, AffineIndex index, bool is_broadcast = false);
  // Follows views from `value` for as long as the node's index can follow.
  const Value* ThroughViewsAt(KernelBuilder& kernel, NodeId node, const Value* value) const;

  // Turns a load of the op's result into the op. Returns false, leaving the load, if the kernel cannot express it.
  bool Inline(const Op& op, Use use);

 private:
  Step Finish(Draft& draft) const;
  BufferId NewBuffer(int64_t size);
  // Makes the node stand for `value` at its index. With `may_share`, may return an equal node instead.
  NodeId Resolve(StepId step, NodeId id, const Value* value, bool may_share);
  bool InlineTake(const Op& op, Use use);
  bool InlineFold(const Op& op, Use use);

  const ValueFacts& facts_;
  const Target& target_;
  const bool optimize_;
  Program& program_;

  // By value.
  std::vector<Uses> uses_;
  std::vector<BufferId> buffers_;

  std::deque<Draft> drafts_;
  int block_count_ = 0;
  int block_ = 0;
  std::vector<StepId> steps_;  // Of the current block.
};

NodeId AddStore(KernelBuilder& kernel, BufferId buffer, NodeId value, AffineIndex index);

}  // namespace berth

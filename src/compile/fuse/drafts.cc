#include "compile/fuse/drafts.h"

#include <algorithm>

#include "compile/core/core_ops.h"

namespace berth {
namespace {

using enum OpKind;

// These and kMaxSearchedUses bound the work for each op, which keeps fusion linear.
constexpr size_t kMaxKernelNodes = 1500;
constexpr size_t kMaxSearchedSiblings = 8;

}  // namespace

Drafts::Drafts(const Function& function, const ValueFacts& facts, const Target& target, bool optimize, Program& program)
    : facts_(facts),
      target_(target),
      optimize_(optimize),
      program_(program),
      uses_(function.value_count()),
      buffers_(function.value_count(), -1) {}

Block Drafts::BuildBlock(const Values& results, absl::FunctionRef<void()> add_steps) {
  const int outer_block = std::exchange(block_, ++block_count_);
  std::vector<StepId> outer_steps = std::exchange(steps_, {});
  Block block;
  const StepId end = OpenStep();
  for (const Value* result : results) block.results.push_back(InMemory(result, end));
  add_steps();

  for (auto id = steps_.rbegin(); *id != end; ++id) block.steps.push_back(Finish(drafts_[*id]));
  block_ = outer_block;
  steps_ = std::move(outer_steps);
  return block;
}

Step Drafts::Finish(Draft& draft) const {
  Step step = std::move(draft.step);
  if (!draft.kernel) return step;
  step.work = std::move(*draft.kernel).Finish(optimize_);
  draft.kernel.reset();
  ListBuffers(step);
  return step;
}

StepId Drafts::OpenStep(const Op* op) {
  steps_.push_back(static_cast<StepId>(drafts_.size()));
  drafts_.emplace_back().block = block_;
  if (op != nullptr) drafts_.back().step.sources.push_back(op->location);
  return steps_.back();
}

StepId Drafts::OpenKernel(int64_t point_count) {
  const StepId step = OpenStep();
  drafts_[step].kernel.emplace(point_count);
  return step;
}

BufferId Drafts::NewBuffer(int64_t size) {
  program_.buffers.push_back({size});
  return static_cast<BufferId>(program_.buffers.size()) - 1;
}

BufferId Drafts::BufferOf(const Value* value) {
  if (buffers_[value->id] < 0) buffers_[value->id] = NewBuffer(value->type.byte_size());
  return buffers_[value->id];
}

BufferId Drafts::InMemory(const Value* value, StepId user) {
  value = ThroughReshapes(value);
  if (const std::optional<Scalar> splat = SplatOf(value)) return Filled(*splat, value->type.element_count(), user);
  uses_[value->id].push_back({user, kNoNode});
  return BufferOf(value);
}

// Memory is planned from the first step that writes it, so one element is written all the same.
BufferId Drafts::Unfilled(const Value* like, StepId user) {
  const BufferId buffer = Filled(Scalar::FromInt(ElementType::kBool, 0), 1, user);
  program_.buffers[buffer].size = like->type.byte_size();
  return buffer;
}

// Each user gets its own, which it is then free to overwrite.
BufferId Drafts::Filled(Scalar value, int64_t count, StepId user) {
  const BufferId buffer = NewBuffer(count * ByteWidth(value.type()));
  if (count == 0) return buffer;
  const std::optional<StepId> sibling = Sibling(count, user, [&](StepId) { return count <= kSmallKernelPoints; });
  KernelBuilder& kernel = KernelOf(sibling ? *sibling : OpenKernel(count));
  const NodeId constant = kernel.Add({.kind = NodeKind::kConstant, .type = value.type(), .constant = value});
  kernel.AddRoot(AddStore(kernel, buffer, constant, kernel.DenseIndex(kernel.all_axes())));
  return buffer;
}

NodeId AddStore(KernelBuilder& kernel, BufferId buffer, NodeId value, AffineIndex index) {
  return kernel.Add({.kind = NodeKind::kStore,
                     .type = kernel.node(value).type,
                     .inputs = {value, kNoNode, kNoNode},
                     .buffer = buffer,
                     .index = std::move(index)});
}

const Value* Drafts::ThroughViewsAt(KernelBuilder& kernel, NodeId node, const Value* value) const {
  while (const Op* view = ProducedBy(value, kView)) {
    if (facts_.IsEarlyView(value) || !kernel.Relayout(node, value->type.dims(), LayoutOf(*view))) break;
    value = view->operands[0];
  }
  return value;
}

NodeId Drafts::Request(StepId step, const Value* value, AffineIndex index, bool is_broadcast) {
  Draft& draft = drafts_[step];
  KernelBuilder& kernel = *draft.kernel;
  const int64_t user_points = kernel.kernel().PointCount(AxesOf(index));
  NodeId id = kernel.Add({.kind = NodeKind::kLoad, .type = value->type.element(), .index = std::move(index)});
  id = Resolve(step, id, value, true);
  draft.is_broadcast.resize(kernel.kernel().nodes.size());
  if (is_broadcast || kernel.kernel().PointCount(AxesOf(kernel.node(id).index)) < user_points) {
    draft.is_broadcast[id] = true;
  }
  return id;
}

NodeId Drafts::Resolve(StepId step, NodeId id, const Value* value, bool may_share) {
  KernelBuilder& kernel = KernelOf(step);
  value = ThroughViewsAt(kernel, id, value);
  Node& node = kernel.node(id);
  if (const std::optional<Scalar> splat = SplatOf(value)) {
    node.kind = NodeKind::kConstant;
    node.constant = *splat;
    return id;
  }
  if (ProducedBy(value, kIota) != nullptr) {
    node.kind = NodeKind::kIndex;
    return id;
  }
  if (ProducedBy(value, kOptimizationBarrier) != nullptr) {
    const BufferId buffer = InMemory(value, step);
    kernel.node(id).buffer = buffer;
    return id;
  }
  Uses& uses = uses_[value->id];
  for (const Use& use : std::span(uses).last(may_share ? std::min(uses.size(), kMaxSearchedUses) : 0)) {
    if (use.step == step && use.load != kNoNode && kernel.node(use.load).index == node.index) return use.load;
  }
  node.buffer = BufferOf(value);
  uses.push_back({step, id});
  return id;
}

bool Drafts::Inline(const Op& op, Use use) {
  Draft& draft = drafts_[use.step];
  KernelBuilder& kernel = *draft.kernel;
  draft.is_broadcast.resize(kernel.kernel().nodes.size());
  if (op.kind == kFold && !InlineFold(op, use)) return false;
  if (op.kind == kTake && !InlineTake(op, use)) return false;
  if (op.kind == kView) {
    if (!kernel.Relayout(use.load, op.type().dims(), LayoutOf(op))) return false;
    Resolve(use.step, use.load, op.operands[0], false);
  }
  if (op.kind == kIota) kernel.node(use.load).kind = NodeKind::kIndex;
  if (HasTrait(op.kind, kElementwise)) {
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const NodeId input = Request(use.step, op.operands[i], kernel.node(use.load).index, draft.is_broadcast[use.load]);
      kernel.node(use.load).inputs[i] = input;
    }
    kernel.node(use.load).kind = NodeKind::kApply;
    kernel.node(use.load).op = op.kind;
  }
  std::vector<Location>& sources = draft.step.sources;
  if (sources.empty() || sources.back() != op.location) sources.push_back(op.location);
  return true;
}

bool Drafts::InlineTake(const Op& op, Use use) {
  KernelBuilder& kernel = KernelOf(use.step);
  const NodeId position = kernel.Add({.index = kernel.node(use.load).index});
  if (!kernel.Relayout(position, op.type().dims(), LayoutOf(op))) return false;
  const NodeId offset =
      Request(use.step, op.operands[1], kernel.node(use.load).index, drafts_[use.step].is_broadcast[use.load]);
  const BufferId source = InMemory(op.operands[0], use.step);
  Node& load = kernel.node(use.load);
  load.index = kernel.node(position).index;
  load.buffer = source;
  load.inputs[0] = offset;
  return true;
}

// A fold runs along a new axis, or along the axes that its result is broadcast over if they are just as long.
bool Drafts::InlineFold(const Op& op, Use use) {
  const Draft& draft = drafts_[use.step];
  KernelBuilder& kernel = KernelOf(use.step);
  const Dims& dims = op.operands[0]->type.dims();
  const Dims& folded = op.attributes.Ints("dimensions");
  const int64_t length = Product(dims) / op.type().element_count();

  // The operand as an array with the folded dimensions last.
  Dims moved_dims = op.type().dims();
  AffineIndex moved;
  const Dims strides = RowMajorStrides(dims);
  for (size_t i = 0; i < dims.size(); ++i) {
    if (std::ranges::count(folded, i) == 0) moved.strides.push_back(strides[i]);
  }
  // Until it is sure to succeed, the fold must not add an axis that the kernel would then loop over for nothing.
  const NodeId probe = kernel.Add({.index = kernel.node(use.load).index});
  if (draft.is_scatter || !kernel.Relayout(probe, moved_dims, moved)) return false;
  for (const int64_t dim : folded) {
    moved_dims.push_back(dims[dim]);
    moved.strides.push_back(strides[dim]);
  }

  AxisSet along = kernel.all_axes() & ~AxesOf(kernel.node(use.load).index);
  const AxisSet sequential = kernel.kernel().sequential_axes;
  if (along == 0) {
    if (sequential != 0) return false;
    along = kernel.AddAxis(length);
  } else {
    if (kernel.kernel().PointCount(along) != length || (sequential != 0 && sequential != along)) return false;
    const bool revisits_rows = draft.is_broadcast[use.load] || sequential == 0;
    if (revisits_rows && (!moved.IsDense(moved_dims) || length > target_.max_revisited_row)) return false;
  }
  AffineIndex index = kernel.DenseIndex(along);
  index.offset = kernel.node(use.load).index.offset * length;
  for (int axis = 0; axis < kernel.kernel().axis_count(); ++axis) {
    index.strides[axis] += kernel.node(use.load).index.strides[axis] * length;
  }
  const NodeId position = kernel.Add({.index = index});
  if (!kernel.Relayout(position, moved_dims, moved)) return false;
  kernel.set_sequential_axes(kernel.all_axes() & ~AxesOf(kernel.node(use.load).index));

  const NodeId input = Request(use.step, op.operands[0], kernel.node(position).index, draft.is_broadcast[use.load]);
  Node& reduce = kernel.node(use.load);
  reduce.kind = NodeKind::kReduce;
  reduce.op = CombinerOf(op);
  reduce.inputs[0] = input;
  return true;
}

bool Drafts::HasRoom(StepId step) const {
  const Draft& draft = drafts_[step];
  return optimize_ && draft.block == block_ && draft.kernel && draft.kernel->kernel().nodes.size() < kMaxKernelNodes;
}

std::optional<StepId> Drafts::Sibling(int64_t count, StepId user, absl::FunctionRef<bool(StepId)> accept) {
  for (const StepId step : std::span(steps_).last(std::min(steps_.size(), kMaxSearchedSiblings))) {
    if (step <= user || !HasRoom(step)) continue;
    const Kernel& kernel = KernelOf(step).kernel();
    if (kernel.sequential_axes == 0 && Product(kernel.extents) == count && accept(step)) return step;
  }
  return std::nullopt;
}

}  // namespace berth

// Fusion walks each block backwards, so an op is reached after all of its users have found their steps.
//
// A kernel asks for a value by adding a load of it at some index. When the walk reaches the op that makes the value,
// it either turns those loads into the op itself, whose operands are then asked for in turn, or leaves them as loads
// and gives the op a store. Steps run in the reverse of the order in which they were opened, and an op joins a step
// only if that is no later than all of its users, so no cycle can form and nothing needs to search for one.
#include "compile/fuse/fusion.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "base/error.h"
#include "compile/complex/split_complex.h"
#include "compile/core/builder.h"
#include "compile/core/core_ops.h"
#include "compile/core/points.h"
#include "compile/fuse/kernel_builder.h"
#include "compile/fuse/value_facts.h"

namespace berth {
namespace {

using enum OpKind;

// Bounds the work for each op, which keeps fusion linear.
constexpr size_t kMaxKernelNodes = 1500;
constexpr size_t kMaxSearchedUses = 32;
constexpr size_t kMaxSearchedSiblings = 8;
// Below this many points a kernel's start-up matters more than its memory traffic, so unrelated ops share one.
constexpr int64_t kSmallKernelPoints = 4096;
// A back end can hoist a value out of loops this short wherever they are.
constexpr int64_t kMaxShortAxes = 4;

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

class Fuser {
 public:
  Fuser(const Function& function, const Target& target, bool optimize, Program& program)
      : target_(target),
        optimize_(optimize),
        program_(program),
        facts_(function),
        uses_(function.value_count()),
        buffers_(function.value_count(), -1),
        overwriters_(function.value_count(), -1) {
    for (const Value* parameter : function.body.arguments) program.parameters.push_back({BufferOf(parameter)});
    program.main = FuseBlock(function.body);
  }

 private:
  Block FuseBlock(const Region& region) {
    const int outer_block = std::exchange(block_, ++block_count_);
    std::vector<StepId> outer_steps = std::exchange(steps_, {});
    Block block;
    const StepId end = OpenStep();
    for (const Value* result : region.results) block.results.push_back(InMemory(result, end));
    for (auto op = region.ops.rbegin(); op != region.ops.rend(); ++op) Visit(**op);

    for (auto id = steps_.rbegin(); *id != end; ++id) block.steps.push_back(Finish(drafts_[*id]));
    block_ = outer_block;
    steps_ = std::move(outer_steps);
    return block;
  }

  Step Finish(Draft& draft) const {
    Step step = std::move(draft.step);
    if (!draft.kernel) return step;
    Kernel kernel = std::move(*draft.kernel).Finish(optimize_);
    draft.kernel.reset();
    for (const Node& node : kernel.nodes) {
      if (node.kind == NodeKind::kLoad) step.reads.push_back(node.buffer);
      if (node.kind == NodeKind::kStore) step.writes.push_back(node.buffer);
    }
    step.work = std::move(kernel);
    return step;
  }

  void Visit(const Op& op) {
    const auto is_used = [&](const Value* result) { return !uses_[result->id].empty(); };
    if (!HasEffect(op) && std::ranges::none_of(op.results, is_used)) return;
    switch (op.kind) {
      case kConstant:
        return program_.constants.push_back({BufferOf(op.result()), *LiteralOf(op.result())});
      case kAssemble:
        return VisitAssemble(op);
      case kCase:
        return VisitCase(op);
      case kContract:
        return VisitContract(op);
      case kPut:
        return VisitPut(op);
      case kWhile:
        return VisitWhile(op);
      case kFold:
      case kIota:
      case kTake:
      case kView:
        return VisitFusible(op);
      default:
        return HasTrait(op.kind, kElementwise) ? VisitFusible(op) : VisitPrimitive(op);
    }
  }

  // Steps and buffers.

  StepId OpenStep(const Op* op = nullptr) {
    steps_.push_back(static_cast<StepId>(drafts_.size()));
    drafts_.emplace_back().block = block_;
    if (op != nullptr) drafts_.back().step.sources.push_back(op->location);
    return steps_.back();
  }

  StepId OpenKernel(int64_t point_count) {
    const StepId step = OpenStep();
    drafts_[step].kernel.emplace(point_count);
    return step;
  }

  KernelBuilder& KernelOf(StepId step) { return *drafts_[step].kernel; }

  BufferId NewBuffer(int64_t size) {
    program_.buffers.push_back({size});
    return static_cast<BufferId>(program_.buffers.size()) - 1;
  }

  BufferId BufferOf(const Value* value) {
    if (buffers_[value->id] < 0) buffers_[value->id] = NewBuffer(value->type.byte_size());
    return buffers_[value->id];
  }

  // A buffer that holds `value` by the time `user` runs.
  BufferId InMemory(const Value* value, StepId user) {
    value = ThroughReshapes(value);
    if (const std::optional<Scalar> splat = SplatOf(value)) return Filled(*splat, value->type.element_count(), user);
    uses_[value->id].push_back({user, kNoNode});
    return BufferOf(value);
  }

  // Each user gets its own, which it is then free to overwrite.
  BufferId Filled(Scalar value, int64_t count, StepId user) {
    const BufferId buffer = NewBuffer(count * ByteWidth(value.type()));
    if (count == 0) return buffer;
    const StepId step = SmallSibling(count, user).value_or(-1);
    KernelBuilder& kernel = KernelOf(step >= 0 ? step : OpenKernel(count));
    const NodeId constant = kernel.Add({.kind = NodeKind::kConstant, .type = value.type(), .constant = value});
    kernel.AddRoot(AddStore(kernel, buffer, constant, kernel.DenseIndex(kernel.all_axes())));
    return buffer;
  }

  static NodeId AddStore(KernelBuilder& kernel, BufferId buffer, NodeId value, AffineIndex index) {
    return kernel.Add({.kind = NodeKind::kStore,
                       .type = kernel.node(value).type,
                       .inputs = {value, kNoNode, kNoNode},
                       .buffer = buffer,
                       .index = std::move(index)});
  }

  // Asking for values.

  // Follows views from `value` for as long as the node's index can follow.
  const Value* ThroughViewsAt(KernelBuilder& kernel, NodeId node, const Value* value) const {
    while (const Op* view = ProducedBy(value, kView)) {
      if (facts_.IsEarlyView(value) || !kernel.Relayout(node, value->type.dims(), LayoutOf(*view))) break;
      value = view->operands[0];
    }
    return value;
  }

  // A node for `value` at the positions `index`.
  NodeId Request(StepId step, const Value* value, AffineIndex index, bool is_broadcast = false) {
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

  // Makes the node stand for `value` at its index. With `may_share`, may return an equal node instead.
  NodeId Resolve(StepId step, NodeId id, const Value* value, bool may_share) {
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

  // Turning a load into the op that makes its value.

  bool Inline(const Op& op, Use use) {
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
        const NodeId input =
            Request(use.step, op.operands[i], kernel.node(use.load).index, draft.is_broadcast[use.load]);
        kernel.node(use.load).inputs[i] = input;
      }
      kernel.node(use.load).kind = NodeKind::kApply;
      kernel.node(use.load).op = op.kind;
    }
    std::vector<Location>& sources = draft.step.sources;
    if (sources.empty() || sources.back() != op.location) sources.push_back(op.location);
    return true;
  }

  bool InlineTake(const Op& op, Use use) {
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
  bool InlineFold(const Op& op, Use use) {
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

  // Deciding where an op goes.

  // The latest step that `op` can be in without reading an array after it has been overwritten.
  StepId LatestStepFor(std::span<Value* const> operands) const {
    StepId latest = 0;
    for (const Value* operand : operands) latest = std::max(latest, overwriters_[ThroughViews(operand)->id] + 1);
    return latest;
  }

  bool HasRoom(StepId step) const {
    const Draft& draft = drafts_[step];
    return optimize_ && draft.block == block_ && draft.kernel && draft.kernel->kernel().nodes.size() < kMaxKernelNodes;
  }

  bool CanInline(const Op& op, Use use) const {
    return use.load != kNoNode && HasRoom(use.step) && use.step >= LatestStepFor(op.operands);
  }

  // How many times the kernel would compute a node in place of this load. It is computed once for all the points of the
  // trailing axes that it does not move along, and again for each point of any other axis.
  int64_t Evaluations(Use use) {
    KernelBuilder& kernel = KernelOf(use.step);
    const AxisSet moving = AxesOf(kernel.node(use.load).index);
    const AxisSet leading = std::bit_ceil(moving + 1) - 1;
    const int64_t repeats = kernel.kernel().PointCount(leading & ~moving);
    return kernel.kernel().PointCount(moving) * (repeats <= kMaxShortAxes ? 1 : repeats);
  }

  bool ShouldInlineEverywhere(const Op& op, Uses& uses) {
    if (!std::ranges::all_of(uses, [&](Use use) { return CanInline(op, use); })) return false;
    if (facts_.ReadsLittle(op.result()) || op.kind == kView) return true;
    const bool may_repeat = facts_.IsCheapToRepeat(op.result());
    std::ranges::stable_sort(uses, {}, &Use::step);
    int64_t evaluations = 0;
    for (size_t i = 0; i < uses.size(); ++i) {
      if (may_repeat && i > 0 && uses[i].step != uses[i - 1].step) evaluations = 0;
      evaluations += Evaluations(uses[i]);
      if (evaluations > op.type().element_count()) return false;
    }
    return true;
  }

  static StepId FirstUser(const Uses& uses) { return std::ranges::max(uses, {}, &Use::step).step; }

  // Computes the value inside the first kernel that needs it, and stores it from there for the others.
  bool JoinFirstUser(const Op& op, const Uses& uses) {
    const Use use = std::ranges::max(uses, {}, &Use::step);
    if (std::ranges::count(uses, use.step, &Use::step) != 1 || !CanInline(op, use)) return false;
    KernelBuilder& kernel = KernelOf(use.step);
    const int64_t count = op.type().element_count();
    const AffineIndex& index = kernel.node(use.load).index;
    if (drafts_[use.step].is_scatter || Evaluations(use) != count ||
        !index.IsPermutation(kernel.kernel().extents, count)) {
      return false;
    }
    return InlineAndStore(op, use);
  }

  bool InlineAndStore(const Op& op, Use use) {
    KernelBuilder& kernel = KernelOf(use.step);
    const NodeId store = AddStore(kernel, BufferOf(op.result()), use.load, kernel.node(use.load).index);
    if (!Inline(op, use)) return false;
    kernel.AddRoot(store);
    return true;
  }

  // A recent kernel of `count` independent points that runs before `user`.
  template <typename Accept>
  std::optional<StepId> Sibling(int64_t count, StepId user, Accept accept) {
    for (const StepId step : std::span(steps_).last(std::min(steps_.size(), kMaxSearchedSiblings))) {
      if (step <= user || !HasRoom(step)) continue;
      const Kernel& kernel = KernelOf(step).kernel();
      if (kernel.sequential_axes == 0 && Product(kernel.extents) == count && accept(step)) return step;
    }
    return std::nullopt;
  }

  std::optional<StepId> SmallSibling(int64_t count, StepId user) {
    return Sibling(count, user, [&](StepId) { return count <= kSmallKernelPoints; });
  }

  // Whether the kernel reads one of the op's operands in row-major order.
  bool SharesOperand(StepId step, const Op& op) {
    KernelBuilder& kernel = KernelOf(step);
    for (const Value* operand : op.operands) {
      const Uses& uses = uses_[ThroughReshapes(operand)->id];
      for (const Use& use : std::span(uses).last(std::min(uses.size(), kMaxSearchedUses))) {
        if (use.step != step || use.load == kNoNode) continue;
        if (kernel.node(use.load).index.IsDense(kernel.kernel().extents)) return true;
      }
    }
    return false;
  }

  bool StoreFrom(StepId step, const Op& op) {
    KernelBuilder& kernel = KernelOf(step);
    const NodeId load = kernel.Add(
        {.kind = NodeKind::kLoad, .type = op.type().element(), .index = kernel.DenseIndex(kernel.all_axes())});
    return InlineAndStore(op, {step, load});
  }

  void VisitFusible(const Op& op) {
    Uses uses = std::move(uses_[op.result()->id]);
    if (ShouldInlineEverywhere(op, uses)) std::erase_if(uses, [&](Use use) { return Inline(op, use); });
    if (uses.empty() || JoinFirstUser(op, uses)) return;

    const int64_t count = op.type().element_count();
    const StepId user = std::max(FirstUser(uses), LatestStepFor(op.operands) - 1);
    const std::optional<StepId> sibling = Sibling(count, user, [&](StepId step) {
      return op.kind != kFold && (count <= kSmallKernelPoints || SharesOperand(step, op));
    });
    if (sibling && StoreFrom(*sibling, op)) return;
    BERTH_CHECK(StoreFrom(OpenKernel(count), op));
  }

  // The ops that are never inlined.

  // A store of all of `value` to `buffer`, at the positions that `layout` gives.
  std::optional<NodeId> StoreThrough(StepId step, const Value* value, BufferId buffer, const AffineIndex& layout) {
    KernelBuilder& kernel = KernelOf(step);
    const NodeId position = kernel.Add({.index = kernel.DenseIndex(kernel.all_axes())});
    if (!kernel.Relayout(position, value->type.dims(), layout)) return std::nullopt;
    const NodeId stored = Request(step, value, kernel.DenseIndex(kernel.all_axes()));
    const NodeId store = AddStore(kernel, buffer, stored, kernel.node(position).index);
    kernel.AddRoot(store);
    return store;
  }

  void VisitAssemble(const Op& op) {
    const BufferId buffer = BufferOf(op.result());
    const StepId user = std::max(FirstUser(uses_[op.result()->id]), LatestStepFor(op.operands) - 1);
    const size_t rank = op.type().rank();
    const StepId first_own_step = static_cast<StepId>(drafts_.size());
    for (size_t i = op.operands.size(); i-- > 0;) {
      const Value* piece = op.operands[i];
      const int64_t count = piece->type.element_count();
      AffineIndex layout = AffineIndex::Dense(op.type().dims());
      layout.offset = PositionAt(layout, std::span(op.attributes.Ints("starts")).subspan(i * rank, rank));
      const std::optional<StepId> sibling =
          Sibling(count, user, [&](StepId step) { return count <= kSmallKernelPoints || step >= first_own_step; });
      if (sibling && StoreThrough(*sibling, piece, buffer, layout)) continue;
      const StepId step = OpenKernel(count);
      drafts_[step].step.sources.push_back(op.location);
      BERTH_CHECK(StoreThrough(step, piece, buffer, layout));
    }
  }

  void MarkOverwritten(const Op& op, StepId step) {
    for (const Value* operand : OverwrittenOperands(op)) {
      if (LiteralOf(operand) == nullptr) overwriters_[ThroughReshapes(operand)->id] = step;
    }
  }

  static AxisSet CollidingAxes(const Op& put, KernelBuilder& kernel) {
    const Dims& dims = put.operands[2]->type.dims();
    const Dims strides = RowMajorStrides(dims);
    AffineIndex colliding{0, Dims(dims.size(), 0)};
    for (const int64_t dim : put.attributes.Ints("colliding")) colliding.strides[dim] = strides[dim];
    const NodeId probe = kernel.Add({.index = kernel.DenseIndex(kernel.all_axes())});
    BERTH_CHECK(kernel.Relayout(probe, dims, colliding));
    return AxesOf(kernel.node(probe).index);
  }

  void VisitPut(const Op& op) {
    const Value* offsets = op.operands[1];
    const Value* updates = op.operands[2];
    const StepId step = OpenKernel(updates->type.element_count());
    Draft& draft = drafts_[step];
    KernelBuilder& kernel = *draft.kernel;
    kernel.set_sequential_axes(CollidingAxes(op, kernel));
    draft.is_scatter = kernel.kernel().sequential_axes != 0;
    const NodeId store = StoreThrough(step, updates, BufferOf(op.result()), LayoutOf(op)).value();
    kernel.node(store).op = CombinerOf(op);
    if (!IsSplatOf(offsets, 0)) {
      const NodeId offset = Request(step, offsets, kernel.DenseIndex(kernel.all_axes()));
      kernel.node(store).inputs[1] = offset;
    }
    draft.step.sources.push_back(op.location);
    draft.step.update = {InMemory(op.operands[0], step), BufferOf(op.result())};
    MarkOverwritten(op, step);
  }

  void VisitContract(const Op& op) {
    const StepId id = OpenStep(&op);
    Step& step = drafts_[id].step;
    KernelBuilder axes(op.type().element_count());
    const NodeId result = axes.Add({.index = axes.DenseIndex(axes.all_axes())});
    axes.AddAxis(op.operands[0]->type.element_count() / op.type().element_count());
    std::array<NodeId, 2> factors = {};
    for (size_t i = 0; i < factors.size(); ++i) {
      factors[i] = axes.Add({.index = axes.DenseIndex(axes.all_axes())});
      const Value* base = ThroughViewsAt(axes, factors[i], op.operands[i]);
      const std::optional<Scalar> splat = SplatOf(base);
      if (splat) axes.node(factors[i]).index = axes.DenseIndex(0);
      step.reads.push_back(splat ? Filled(*splat, 1, id) : InMemory(base, id));
    }
    Contraction product{op.type().element(), axes.kernel().extents, axes.node(factors[0]).index,
                        axes.node(factors[1]).index, axes.node(result).index};
    AxisSet no_boundary = 0;
    MergeAxes(product.extents, std::array{&product.lhs, &product.rhs, &product.result}, no_boundary);
    step.work = std::move(product);
    step.writes = {BufferOf(op.result())};
    if (op.operands.size() > factors.size()) step.update = {InMemory(op.operands.back(), id), step.writes[0]};
    MarkOverwritten(op, id);
  }

  // A step that reads the op's operands and writes its results, all whole.
  Step& OpenWholeStep(const Op& op) {
    const StepId id = OpenStep(&op);
    Step& step = drafts_[id].step;
    for (const Value* operand : op.operands) step.reads.push_back(InMemory(operand, id));
    for (const Value* result : op.results) step.writes.push_back(BufferOf(result));
    MarkOverwritten(op, id);
    return step;
  }

  void VisitPrimitive(const Op& op) {
    OpenWholeStep(op).work = Primitive{op.kind, op.attributes, UnsplitOperandTypes(op), UnsplitResultTypes(op)};
  }

  void VisitWhile(const Op& op) {
    Step& step = OpenWholeStep(op);
    Loop loop;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      loop.carries.push_back(BufferOf(op.regions[1].arguments[i]));
      buffers_[op.regions[0].arguments[i]->id] = loop.carries.back();
    }
    loop.body = FuseBlock(op.regions[1]);
    loop.condition = FuseBlock(op.regions[0]);
    step.work = std::move(loop);
  }

  void VisitCase(const Op& op) {
    Step& step = OpenWholeStep(op);
    Branch branch;
    for (const Region& region : op.regions) branch.blocks.push_back(FuseBlock(region));
    step.work = std::move(branch);
  }

  const Target& target_;
  const bool optimize_;
  Program& program_;
  const ValueFacts facts_;

  // By value.
  std::vector<Uses> uses_;
  std::vector<BufferId> buffers_;
  std::vector<StepId> overwriters_;

  std::deque<Draft> drafts_;
  int block_count_ = 0;
  int block_ = 0;
  std::vector<StepId> steps_;  // Of the current block.
};

}  // namespace

void Fuse(const Function& function, const Target& target, bool optimize, Program& program) {
  const Fuser fuser(function, target, optimize, program);
}

}  // namespace berth

// Fusion walks each block backwards, so an op is reached after all of its users have found their steps.
//
// A kernel asks for a value by adding a load of it at some index. When the walk reaches the op that makes the value,
// it either turns those loads into the op itself, whose operands are then asked for in turn, or leaves them as loads
// and gives the op a store. Steps run in the reverse of the order in which they were opened, and an op joins a step
// only if that is no later than all of its users, so no cycle can form and nothing needs to search for one.
#include "compile/fuse/fusion.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/error.h"
#include "compile/complex/split_complex.h"
#include "compile/core/builder.h"
#include "compile/core/core_ops.h"
#include "compile/core/counted_loop.h"
#include "compile/core/points.h"
#include "compile/fuse/drafts.h"

namespace berth {
namespace {

using enum OpKind;

// A back end can hoist a value out of loops this short wherever they are.
constexpr int64_t kMaxShortAxes = 4;

class Fuser {
 public:
  Fuser(const Function& function, const Target& target, bool optimize, Program& program)
      : program_(program),
        facts_(function),
        drafts_(function, facts_, target, optimize, program),
        overwriters_(function.value_count(), -1) {
    for (const Value* parameter : function.body.arguments) program.parameters.push_back({drafts_.BufferOf(parameter)});
    program.main = FuseBlock(function.body);
  }

 private:
  Block FuseBlock(const Region& region) {
    return drafts_.BuildBlock(region.results, [&] {
      for (const Op* op : std::views::reverse(region.ops)) Visit(*op);
    });
  }

  void Visit(const Op& op) {
    const auto is_used = [&](const Value* result) { return !drafts_.UsesOf(result).empty(); };
    if (!HasEffect(op) && std::ranges::none_of(op.results, is_used)) return;
    switch (op.kind) {
      case kConstant:
        return program_.constants.push_back({drafts_.BufferOf(op.result()), *LiteralOf(op.result())});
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

  // The latest step that `op` can be in without reading an array after it has been overwritten.
  StepId LatestStepFor(std::span<Value* const> operands) const {
    StepId latest = 0;
    for (const Value* operand : operands) latest = std::max(latest, overwriters_[ThroughViews(operand)->id] + 1);
    return latest;
  }

  bool CanInline(const Op& op, Use use) const {
    return use.load != kNoNode && drafts_.HasRoom(use.step) && use.step >= LatestStepFor(op.operands);
  }

  // How many times the kernel would compute a node in place of this load. It is computed once for all the points of the
  // trailing axes that it does not move along, and again for each point of any other axis.
  int64_t Evaluations(Use use) {
    KernelBuilder& kernel = drafts_.KernelOf(use.step);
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
    KernelBuilder& kernel = drafts_.KernelOf(use.step);
    const int64_t count = op.type().element_count();
    const AffineIndex& index = kernel.node(use.load).index;
    if (drafts_[use.step].is_scatter || Evaluations(use) != count ||
        !index.IsPermutation(kernel.kernel().extents, count)) {
      return false;
    }
    return InlineAndStore(op, use);
  }

  bool InlineAndStore(const Op& op, Use use) {
    KernelBuilder& kernel = drafts_.KernelOf(use.step);
    const NodeId store = AddStore(kernel, drafts_.BufferOf(op.result()), use.load, kernel.node(use.load).index);
    if (!drafts_.Inline(op, use)) return false;
    kernel.AddRoot(store);
    return true;
  }

  // Whether the kernel reads one of the op's operands in row-major order.
  bool SharesOperand(StepId step, const Op& op) {
    KernelBuilder& kernel = drafts_.KernelOf(step);
    for (const Value* operand : op.operands) {
      const Uses& uses = drafts_.UsesOf(ThroughReshapes(operand));
      for (const Use& use : std::span(uses).last(std::min(uses.size(), kMaxSearchedUses))) {
        if (use.step != step || use.load == kNoNode) continue;
        if (kernel.node(use.load).index.IsDense(kernel.kernel().extents)) return true;
      }
    }
    return false;
  }

  bool StoreFrom(StepId step, const Op& op) {
    KernelBuilder& kernel = drafts_.KernelOf(step);
    const NodeId load = kernel.Add(
        {.kind = NodeKind::kLoad, .type = op.type().element(), .index = kernel.DenseIndex(kernel.all_axes())});
    return InlineAndStore(op, {step, load});
  }

  void VisitFusible(const Op& op) {
    Uses uses = std::move(drafts_.UsesOf(op.result()));
    if (ShouldInlineEverywhere(op, uses)) std::erase_if(uses, [&](Use use) { return drafts_.Inline(op, use); });
    if (uses.empty() || JoinFirstUser(op, uses)) return;

    const int64_t count = op.type().element_count();
    const StepId user = std::max(FirstUser(uses), LatestStepFor(op.operands) - 1);
    const std::optional<StepId> sibling = drafts_.Sibling(count, user, [&](StepId step) {
      return op.kind != kFold && (count <= kSmallKernelPoints || SharesOperand(step, op));
    });
    if (sibling && StoreFrom(*sibling, op)) return;
    BERTH_CHECK(StoreFrom(drafts_.OpenKernel(count), op));
  }

  // The ops that are never inlined.

  // A store of all of `value` to `buffer`, at the positions that `layout` gives.
  std::optional<NodeId> StoreThrough(StepId step, const Value* value, BufferId buffer, const AffineIndex& layout) {
    KernelBuilder& kernel = drafts_.KernelOf(step);
    const NodeId position = kernel.Add({.index = kernel.DenseIndex(kernel.all_axes())});
    if (!kernel.Relayout(position, value->type.dims(), layout)) return std::nullopt;
    const NodeId stored = drafts_.Request(step, value, kernel.DenseIndex(kernel.all_axes()));
    const NodeId store = AddStore(kernel, buffer, stored, kernel.node(position).index);
    kernel.AddRoot(store);
    return store;
  }

  void VisitAssemble(const Op& op) {
    const BufferId buffer = drafts_.BufferOf(op.result());
    const StepId user = std::max(FirstUser(drafts_.UsesOf(op.result())), LatestStepFor(op.operands) - 1);
    const size_t rank = op.type().rank();
    const StepId first_own_step = drafts_.next_step();
    for (size_t i = op.operands.size(); i-- > 0;) {
      const Value* piece = op.operands[i];
      const int64_t count = piece->type.element_count();
      AffineIndex layout = AffineIndex::Dense(op.type().dims());
      layout.offset = PositionAt(layout, std::span(op.attributes.Ints("starts")).subspan(i * rank, rank));
      const std::optional<StepId> sibling = drafts_.Sibling(
          count, user, [&](StepId step) { return count <= kSmallKernelPoints || step >= first_own_step; });
      if (sibling && StoreThrough(*sibling, piece, buffer, layout)) continue;
      const StepId step = drafts_.OpenKernel(count);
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
    const StepId step = drafts_.OpenKernel(updates->type.element_count());
    Draft& draft = drafts_[step];
    KernelBuilder& kernel = *draft.kernel;
    kernel.set_sequential_axes(CollidingAxes(op, kernel));
    draft.is_scatter = kernel.kernel().sequential_axes != 0;
    const NodeId store = StoreThrough(step, updates, drafts_.BufferOf(op.result()), LayoutOf(op)).value();
    kernel.node(store).op = CombinerOf(op);
    if (!IsSplatOf(offsets, 0)) {
      const NodeId offset = drafts_.Request(step, offsets, kernel.DenseIndex(kernel.all_axes()));
      kernel.node(store).inputs[1] = offset;
    }
    draft.step.sources.push_back(op.location);
    draft.step.update = {drafts_.InMemory(op.operands[0], step), drafts_.BufferOf(op.result())};
    MarkOverwritten(op, step);
  }

  // Returns the node whose index is the factor's. A slice at a computed offset, such as one layer's weights out of a
  // stack of them, is read where it lies.
  NodeId AddFactor(const Op& op, int side, StepId id, KernelBuilder& axes, Contraction& product) {
    std::vector<BufferId>& reads = drafts_[id].step.reads;
    const NodeId factor = axes.Add({.index = axes.DenseIndex(axes.all_axes())});
    const Value* base = drafts_.ThroughViewsAt(axes, factor, op.operands[side]);
    if (const std::optional<Scalar> splat = SplatOf(base)) {
      axes.node(factor).index = axes.DenseIndex(0);
      reads[side] = drafts_.Filled(*splat, 1, id);
      return factor;
    }
    if (const Op* take = ProducedBy(base, kTake); take != nullptr && !facts_.IsOverwritten(take->operands[0])) {
      const Value* offset = ThroughViews(take->operands[1]);
      if (offset->type.element_count() == 1 && axes.Relayout(factor, base->type.dims(), LayoutOf(*take))) {
        reads.push_back(drafts_.InMemory(offset, id));
        product.displacements[side] = {reads.back(), offset->type.element()};
        base = take->operands[0];
      }
    }
    reads[side] = drafts_.InMemory(base, id);
    return factor;
  }

  void VisitContract(const Op& op) {
    const StepId id = drafts_.OpenStep(&op);
    Step& step = drafts_[id].step;
    KernelBuilder axes(op.type().element_count());
    const NodeId result = axes.Add({.index = axes.DenseIndex(axes.all_axes())});
    axes.AddAxis(op.operands[0]->type.element_count() / op.type().element_count());
    Contraction product{op.type().element()};
    step.reads.resize(2);
    const NodeId lhs = AddFactor(op, 0, id, axes, product);
    const NodeId rhs = AddFactor(op, 1, id, axes, product);
    product.extents = axes.kernel().extents;
    product.lhs = axes.node(lhs).index;
    product.rhs = axes.node(rhs).index;
    product.result = axes.node(result).index;
    AxisSet no_boundary = 0;
    MergeAxes(product.extents, std::array{&product.lhs, &product.rhs, &product.result}, no_boundary);
    step.work = std::move(product);
    step.writes = {drafts_.BufferOf(op.result())};
    if (op.operands.size() > 2) step.update = {drafts_.InMemory(op.operands.back(), id), step.writes[0]};
    MarkOverwritten(op, id);
  }

  // A step that reads the op's operands and writes its results, all whole.
  Step& OpenWholeStep(const Op& op) {
    const StepId id = drafts_.OpenStep(&op);
    Step& step = drafts_[id].step;
    for (const Value* operand : op.operands) step.reads.push_back(drafts_.InMemory(operand, id));
    for (const Value* result : op.results) step.writes.push_back(drafts_.BufferOf(result));
    MarkOverwritten(op, id);
    return step;
  }

  void VisitPrimitive(const Op& op) {
    OpenWholeStep(op).work = Primitive{op.kind, op.attributes, UnsplitOperandTypes(op), UnsplitResultTypes(op)};
  }

  void VisitWhile(const Op& op) {
    const StepId id = drafts_.OpenStep(&op);
    Step& step = drafts_[id].step;
    Loop loop;
    for (size_t i = 0; i < op.operands.size(); ++i) {
      loop.carries.push_back(drafts_.BufferOf(op.regions[1].arguments[i]));
      drafts_.SetBuffer(op.regions[0].arguments[i], loop.carries.back());
    }
    loop.body = FuseBlock(op.regions[1]);
    loop.condition = FuseBlock(op.regions[0]);
    step.work = std::move(loop);

    // What a scan stacks up starts as zeros that nothing ever reads.
    const std::optional<CountedLoop> counted = CountedLoop::Of(op);
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const bool is_only_updated =
          drafts_.UsesOf(op.regions[1].arguments[i]).size() == 1 && drafts_.UsesOf(op.regions[0].arguments[i]).empty();
      const bool is_unread = counted && is_only_updated && counted->Fills(i);
      step.reads.push_back(is_unread ? drafts_.Unfilled(op.operands[i], id) : drafts_.InMemory(op.operands[i], id));
      step.writes.push_back(drafts_.BufferOf(op.results[i]));
    }
    MarkOverwritten(op, id);
  }

  void VisitCase(const Op& op) {
    Step& step = OpenWholeStep(op);
    Branch branch;
    for (const Region& region : op.regions) branch.blocks.push_back(FuseBlock(region));
    step.work = std::move(branch);
  }

  Program& program_;
  const ValueFacts facts_;
  Drafts drafts_;
  std::vector<StepId> overwriters_;  // By value: the first step that overwrites it.
};

}  // namespace

void Fuse(const Function& function, const Target& target, bool optimize, Program& program) {
  const Fuser fuser(function, target, optimize, program);
}

}  // namespace berth

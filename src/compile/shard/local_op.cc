#include "compile/shard/local_op.h"

#include "base/math.h"
#include "compile/core/core_ops.h"
#include "compile/core/scalar_ops.h"
#include "compile/lower/lowering.h"
#include "compile/shard/halo.h"

namespace berth::shard {
namespace {

using enum OpKind;
using enum Factor::Kind;

// The factor that is all of this dimension, if it is of this kind and is split.
std::optional<int64_t> SplitFactor(const SplitOp& split, size_t tensor, int64_t dim, Factor::Kind kind) {
  const Dims& factors = split.rule.tensors[tensor][dim];
  if (factors.size() != 1 || split.rule.factors[factors[0]].kind != kind) return std::nullopt;
  return split.by_factor[factors[0]].empty() ? std::nullopt : std::optional(factors[0]);
}

Reach ReachAlong(const SplitOp& split, size_t operand, int64_t dim, int64_t factor, const AxisTable& table) {
  return ReachOf(split.op, operand, dim, CeilDiv(split.rule.factors[factor].size, table.Size(split.by_factor[factor])));
}

class LocalOp {
 public:
  LocalOp(const SplitOp& split, std::vector<Share> operands, Emitter& emitter, Copier& copier)
      : split_(split),
        op_(split.op),
        emitter_(emitter),
        table_(emitter.table()),
        copier_(copier),
        shares_(std::move(operands)),
        attributes_(op_.attributes),
        reduced_(split.AxesOf(kReduced)) {
    for (const Value* result : op_.results) {
      shardings_.push_back(split.ShardingOf(op_.operands.size() + result->index, table_));
      types_.push_back(table_.LocalType(result->type, shardings_.back()));
    }
  }

  std::vector<Share> Emit() && {
    Value* const init = op_.kind == kReduce ? shares_.back().value : nullptr;
    const std::optional<OpKind> combiner = ReductionCombiner();
    if (combiner) shares_.back().value = IdentityOf(*combiner, init->type);
    FitSizes();
    for (size_t operand = 0; operand < shares_.size(); ++operand) {
      for (int dim = 0; dim < op_.operands[operand]->type.rank(); ++dim) Prepare(operand, dim);
    }
    if (op_.kind == kDynamicUpdateSlice && is_mine_ != nullptr) UpdateWhereMine();
    Values results = op_.kind == kConcatenate && !split_.AxesOf(kShifted).empty() ? Overlay() : EmitOp(Operands());

    if (op_.kind == kIota) results[0] = ContinueIota(results[0]);
    if (op_.kind == kReverse) results[0] = ReverseParts(results[0]);
    if (is_mine_ != nullptr) {
      results[0] = emitter_.Select(is_mine_, results[0], emitter_.Nothing(op_.type().element()));
      shardings_[0].partial = split_.AxesOf(kPicked);
    }
    if (op_.kind == kReduce && !reduced_.empty()) {
      results = combiner ? Values{Combine(*combiner, results[0], init)} : ReduceAgain(results);
    } else if (!reduced_.empty()) {
      shardings_[0].partial = reduced_;
    }

    std::vector<Share> shares;
    for (size_t i = 0; i < results.size(); ++i) shares.push_back({results[i], shardings_[i]});
    return shares;
  }

 private:
  Values Operands() const {
    Values values;
    for (const Share& share : shares_) values.push_back(share.value);
    return values;
  }

  Values EmitOp(const Values& operands) {
    Op* local = emitter_.AddOp(op_.kind, operands, types_, attributes_);
    for (const Region& region : op_.regions) local->regions.push_back(copier_.CopyRegion(region));
    return local->results;
  }

  // The attributes that repeat the sizes of dimensions which each device does alone.
  void FitSizes() {
    if (op_.kind == kConstant) attributes_.Set("value", attributes_.Tensor("value").WithType(types_[0]));
    if (op_.kind != kSlice && op_.kind != kDynamicSlice && op_.kind != kGather) return;
    const std::string_view name = op_.kind == kSlice ? "limit_indices" : "slice_sizes";
    Dims sizes = attributes_.Ints(name);
    for (size_t dim = 0; dim < sizes.size(); ++dim) sizes[dim] = std::min(sizes[dim], shares_[0].value->type.dim(dim));
    attributes_.Set(name, std::move(sizes));
  }

  void Prepare(size_t operand, int64_t dim) {
    if (const std::optional<int64_t> factor = SplitFactor(split_, operand, dim, kShifted)) Shift(operand, dim, *factor);
    if (SplitFactor(split_, operand, dim, kReduced)) ClearPadding(operand, dim);
    if (operand == 0 && SplitFactor(split_, operand, dim, kPicked)) Pick(dim);
  }

  // What the op takes to lie outside this operand, or null if it never looks there.
  Value* Fill(size_t operand) {
    if (op_.kind == kSlice || op_.kind == kConcatenate) return nullptr;
    if (op_.kind == kPad) return shares_[1].value;
    const Type scalar = op_.operands[operand]->type.WithDims({});
    if (op_.kind != kReduce && op_.kind != kReduceWindow) return emitter_.Zeros(scalar);
    return shares_[op_.results.size() + operand].value;
  }

  void Shift(size_t operand, int64_t dim, int64_t factor) {
    const Reach reach = ReachAlong(split_, operand, dim, factor, table_);
    Share& share = shares_[operand];
    const Axes& axes = split_.by_factor[factor];
    share.value = FetchReach(emitter_, share, dim, op_.operands[operand]->type.dim(dim), axes, reach, Fill(operand));
    share.sharding.dims[dim] = axes;
    DropShift(op_, dim, reach, attributes_);
  }

  void ClearPadding(size_t operand, int64_t dim) {
    Share& share = shares_[operand];
    const Axes& axes = share.sharding.dims[dim];
    const int64_t size = op_.operands[operand]->type.dim(dim);
    if (size % table_.Size(axes) == 0) return;
    const Dims& dims = share.value->type.dims();
    Value* is_real = emitter_.IsWithin(emitter_.Positions(dims, dim, emitter_.Offset(axes, dims[dim])), 0, size);
    share.value = emitter_.Select(is_real, share.value, Fill(operand));
  }

  // Each operand of a concatenation has been shifted to where it lies in the result.
  Values Overlay() {
    const int64_t dim = attributes_.Int("dimension");
    const Dims& dims = types_[0].dims();
    Value* positions = emitter_.Positions(dims, dim, emitter_.Offset(shardings_[0].dims[dim], dims[dim]));
    Value* result = shares_[0].value;
    int64_t start = 0;
    for (size_t i = 1; i < shares_.size(); ++i) {
      start += op_.operands[i - 1]->type.dim(dim);
      result = emitter_.Select(emitter_.IsWithin(positions, 0, start), result, shares_[i].value);
    }
    return {result};
  }

  Value* ContinueIota(Value* local) {
    const int64_t dim = attributes_.Int("iota_dimension");
    const Axes& axes = shardings_[0].dims[dim];
    if (axes.empty()) return local;
    const Dims& dims = local->type.dims();
    return emitter_.Convert(emitter_.Positions(dims, dim, emitter_.Offset(axes, dims[dim])), local->type.element());
  }

  Value* ReverseParts(Value* local) {
    Axes along;
    for (const int64_t dim : attributes_.Ints("dimensions")) along = Concatenated(along, shardings_[0].dims[dim]);
    if (along.empty()) return local;
    const int64_t last = table_.Size(along) - 1;
    return emitter_.Fetch(local, along, shares_[0].sharding.UsedAxes(),
                          [&](int64_t coordinate) { return last - coordinate; });
  }

  // Picking one index of a split dimension.

  // The index, counted from the start of this device's part. A scatter drops what others clamp.
  Value* LocalIndex(Value* index, int64_t dim) {
    index = emitter_.Convert(index, ElementType::kI64);
    if (op_.kind != kScatter) {
      index = emitter_.Apply(kMaximum, index, emitter_.Index(0));
      index = emitter_.Apply(kMinimum, index, emitter_.Index(op_.operands[0]->type.dim(dim) - 1));
    }
    return emitter_.Apply(kSubtract, index, emitter_.Offset(shares_[0].sharding.dims[dim], Part(dim)));
  }

  int64_t Part(int64_t dim) const { return shares_[0].value->type.dim(dim); }
  void Require(Value* is_mine) { is_mine_ = is_mine_ == nullptr ? is_mine : emitter_.Apply(kAnd, is_mine_, is_mine); }

  void Pick(int64_t dim) {
    if (op_.kind == kGather || op_.kind == kScatter) return PickByIndices(dim);
    if (op_.kind == kDynamicUpdateSlice) {
      Value*& index = shares_[2 + dim].value;
      index = LocalIndex(index, dim);
      return Require(emitter_.IsWithin(index, 0, Part(dim)));
    }
    Value* index = op_.kind == kSlice ? emitter_.Index(attributes_.Ints("start_indices")[dim]) : shares_[1 + dim].value;
    Value* local = LocalIndex(index, dim);
    Require(emitter_.IsWithin(local, 0, Part(dim)));
    shares_[0].value = emitter_.DynamicSlice(shares_[0].value, dim, local, 1);
    if (op_.kind == kSlice) DropShift(op_, dim, {.length = 1}, attributes_);
  }

  // A device that does not have the picked indices writes back what it has.
  void UpdateWhereMine() {
    Values read = {shares_[0].value};
    for (size_t i = 2; i < shares_.size(); ++i) {
      shares_[i].value = read.emplace_back(emitter_.Convert(shares_[i].value, ElementType::kI64));
    }
    Value*& update = shares_[1].value;
    Value* old = emitter_.Add(kDynamicSlice, read, update->type, {{"slice_sizes", update->type.dims()}});
    update = emitter_.Select(std::exchange(is_mine_, nullptr), update, old);
  }

  void PickByIndices(int64_t dim) {
    const bool is_gather = op_.kind == kGather;
    Value*& indices = shares_[op_.results.size()].value;
    const int64_t vector_dim = attributes_.Int("index_vector_dim");
    if (vector_dim == indices->type.rank())
      indices = emitter_.Reshape(indices, Concatenated(indices->type.dims(), {1}));
    indices = emitter_.Convert(indices, ElementType::kI64);

    const Dims& indexed = attributes_.Ints(is_gather ? "start_index_map" : "scatter_dims_to_operand_dims");
    Values components;
    for (const int64_t indexed_dim : indexed) {
      Value*& component = components.emplace_back(emitter_.Slice(indices, vector_dim, std::ssize(components), 1));
      if (indexed_dim != dim) continue;
      component = LocalIndex(component, dim);
      if (!is_gather) continue;
      const Dims batch = Picked(indices->type.dims(), OtherDimensions(indices->type.rank(), {vector_dim}));
      Require(emitter_.Broadcast(emitter_.IsWithin(emitter_.Reshape(component, batch), 0, Part(dim)), types_[0].dims(),
                                 OtherDimensions(types_[0].rank(), attributes_.Ints("offset_dims"))));
    }
    indices = emitter_.Concatenate(components, vector_dim);
  }

  // Reducing along a split dimension.

  // The op of a reduction among devices that has one, so that each can start from its identity.
  std::optional<OpKind> ReductionCombiner() const {
    if (op_.kind != kReduce || reduced_.empty()) return std::nullopt;
    const std::optional<OpKind> combiner = SimpleCombiner(op_.regions[0]);
    return combiner == kAdd || !IsComplex(op_.type().element()) ? combiner : std::nullopt;
  }

  Value* IdentityOf(OpKind combiner, const Type& scalar) {
    return combiner == kAdd ? emitter_.Zeros(scalar)
                            : emitter_.Constant(Literal({}, Identity(combiner, scalar.element())));
  }

  Value* Combine(OpKind combiner, Value* local, Value* init) {
    if (combiner == kAdd && IsSplatOf(op_.operands[1], 0)) {
      shardings_[0].partial = reduced_;
      return local;
    }
    Value* total = emitter_.AllReduce(local, combiner, reduced_, shares_[0].sharding.UsedAxes());
    return emitter_.Apply(combiner, total, emitter_.Convert(init, total->type.element()));
  }

  // Gathers the devices' results in the order of their parts, and reduces those.
  Values ReduceAgain(const Values& locals) {
    Axes along;
    for (const int64_t dim : attributes_.Ints("dimensions")) along = Concatenated(along, shares_[0].sharding.dims[dim]);
    Values operands = Operands();
    for (size_t i = 0; i < locals.size(); ++i) {
      Value* row = emitter_.Reshape(locals[i], Concatenated({1}, types_[i].dims()));
      operands[i] = emitter_.AllGather(row, 0, along, shares_[0].sharding.UsedAxes());
      operands[locals.size() + i] = emitter_.Convert(operands[locals.size() + i], types_[i].element());
    }
    attributes_.Set("dimensions", Dims{0});
    return EmitOp(operands);
  }

  const SplitOp& split_;
  const Op& op_;
  Emitter& emitter_;
  const AxisTable& table_;
  Copier& copier_;
  std::vector<Share> shares_;
  Attributes attributes_;
  const Axes reduced_;
  std::vector<Sharding> shardings_;  // Of the results.
  std::vector<Type> types_;

  Value* is_mine_ = nullptr;  // Where this device has the elements that are picked.
};

}  // namespace

Sharding SplitOp::ShardingOf(size_t tensor, const AxisTable& table) const {
  Sharding sharding;
  for (const Dims& dimension : rule.tensors[tensor]) {
    sharding.dims.push_back(rule.AxesOfDimension(dimension, by_factor, table));
  }
  return sharding;
}

Axes SplitOp::AxesOf(Factor::Kind kind) const {
  Axes axes;
  for (size_t factor = 0; factor < by_factor.size(); ++factor) {
    if (rule.factors[factor].kind == kind) axes = Concatenated(std::move(axes), by_factor[factor]);
  }
  std::ranges::sort(axes);
  return axes;
}

Sharding NeededSharding(const SplitOp& split, size_t operand, const Sharding& current, const AxisTable& table) {
  Sharding needed = split.ShardingOf(operand, table);
  const Type& type = split.op.operands[operand]->type;
  for (int dim = 0; dim < type.rank(); ++dim) {
    const std::optional<int64_t> factor = SplitFactor(split, operand, dim, kShifted);
    if (!factor) continue;
    const Reach reach = ReachAlong(split, operand, dim, *factor, table);
    const bool is_whole =
        Without(needed.dims[dim], current.UsedAxes()) == needed.dims[dim] && current.dims[dim].empty();
    if (is_whole || !reach.StaysNear(type.dim(dim), table.Size(needed.dims[dim]))) needed.dims[dim].clear();
  }
  // Each device adds its own updates, so the array that they start from must count only once.
  if (split.op.kind == kScatter && operand == 0) needed.partial = split.AxesOf(kReduced);
  return needed;
}

std::vector<Share> EmitLocalOp(const SplitOp& split, std::vector<Share> operands, Emitter& emitter, Copier& copier) {
  return LocalOp(split, std::move(operands), emitter, copier).Emit();
}

}  // namespace berth::shard

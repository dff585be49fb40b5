#include "compile/shard/rules.h"

#include <absl/strings/numbers.h>

#include <numeric>

#include "compile/lower/lowering.h"

namespace berth::shard {
namespace {

using enum OpKind;
using enum Factor::Kind;

// A dimension of one of an op's operands or results.
struct Dimension {
  size_t tensor;
  int64_t dim;
};

class RuleBuilder {
 public:
  explicit RuleBuilder(const Op& op) : op_(op), attributes_(op.attributes), result_(op.operands.size()) {
    for (const Values* values : {&op.operands, &op.results}) {
      for (const Value* value : *values) types_.push_back(&value->type);
    }
    for (const Type* type : types_) rule_.tensors.emplace_back(type->rank());
  }

  Rule Build() && {
    const auto is_plain = [](const Type* type) {
      return type->kind() == Type::Kind::kToken || (type->element_count() > 0 && type->quantization() == nullptr);
    };
    if (!op_.results.empty() && std::ranges::all_of(types_, is_plain)) AddFactors();
    return std::move(rule_);
  }

 private:
  // clang-format off
  void AddFactors() {
    switch (op_.kind) {
      case kAllGather:          return AlignExcept({attributes_.Int("all_gather_dim")});
      case kAllToAll:           return AlignExcept({attributes_.Int("split_dimension"), attributes_.Int("concat_dimension")});
      case kAllReduce:
      case kCollectiveBroadcast:
      case kCollectivePermute:  return op_.operands.size() == 1 ? AlignExcept({}) : void();
      case kBatchNormInference: return BatchNorm();
      case kBitcastConvert:     return AlignLeading(std::min(Rank(0), Rank(result_)), true);
      case kBroadcastInDim:     return Broadcast();
      case kCholesky:
      case kTriangularSolve:    return AlignLeading(Rank(0) - 2, false);
      case kConcatenate:        return AlignExcept({attributes_.Int("dimension")}, kShifted);
      case kConstant:           return attributes_.Tensor("value").is_splat() ? AlignExcept({}) : void();
      case kConvolution:        return Convolution();
      case kCustomCall:         return CustomCall();
      case kDot:                return Product({}, {}, {Rank(0) - 1}, {0});
      case kDotGeneral:         return Product(attributes_.Ints("lhs_batching_dimensions"),
                                               attributes_.Ints("rhs_batching_dimensions"),
                                               attributes_.Ints("lhs_contracting_dimensions"),
                                               attributes_.Ints("rhs_contracting_dimensions"));
      case kDynamicSlice:       return DynamicSlice();
      case kDynamicUpdateSlice: return DynamicUpdateSlice();
      case kFft:                return AlignLeading(Rank(0) - std::ssize(attributes_.Ints("fft_length")), true);
      case kForeign:            return Foreign();
      case kGather:             return Gather();
      case kIota:
      case kMap:
      case kReshard:
      case kShardingConstraint: return AlignExcept({});
      case kPad:                return Pad();
      case kReduce:             return Reduce();
      case kReduceScatter:      return AlignExcept({attributes_.Int("scatter_dimension")});
      case kReduceWindow:
      case kSelectAndScatter:   return Windows();
      case kReshape:            return Reshape();
      case kReverse:            return Reverse();
      case kScatter:            return Scatter();
      case kSlice:              return Slice();
      case kSort:               return AlignExcept({attributes_.Int("dimension")}, kWhole);
      case kTranspose:          return Transpose();
      default:                  return HasTrait(op_.kind, kElementwise) ? AlignExcept({}) : void();
    }
  }
  // clang-format on

  int64_t Rank(size_t tensor) const { return types_[tensor]->rank(); }
  int64_t Size(size_t tensor, int64_t dim) const { return types_[tensor]->dim(dim); }

  void AddPart(int64_t size, Factor::Kind kind, const std::vector<Dimension>& dimensions, bool allows_padding) {
    for (const auto [tensor, dim] : dimensions) rule_.tensors[tensor][dim].push_back(std::ssize(rule_.factors));
    rule_.factors.push_back({size, kind, allows_padding});
  }

  // A factor that is all of these dimensions. Where they differ in size, it has that of the last.
  void Add(Factor::Kind kind, const std::vector<Dimension>& dimensions, bool allows_padding = true) {
    AddPart(Size(dimensions.back().tensor, dimensions.back().dim), kind, dimensions, allows_padding);
  }

  // The same dimension of every tensor that has it.
  void Align(int64_t dim, Factor::Kind kind, bool allows_padding = true) {
    std::vector<Dimension> dimensions;
    for (size_t tensor = 0; tensor < types_.size(); ++tensor) {
      if (dim >= Rank(tensor)) continue;
      if (kind == kParallel && !dimensions.empty() && Size(tensor, dim) != Size(dimensions[0].tensor, dim)) return;
      dimensions.push_back({tensor, dim});
    }
    if (!dimensions.empty()) Add(kind, dimensions, allows_padding);
  }

  void AlignLeading(int64_t count, bool allows_padding) {
    for (int64_t dim = 0; dim < count; ++dim) Align(dim, kParallel, allows_padding);
  }

  void AlignExcept(const Dims& others, std::optional<Factor::Kind> kind_of_others = std::nullopt) {
    for (int64_t dim = 0; dim < Rank(result_); ++dim) {
      if (!Contains(others, dim)) {
        Align(dim, kParallel);
      } else if (kind_of_others) {
        Align(dim, *kind_of_others);
      }
    }
  }

  void BatchNorm() {
    for (int64_t dim = 0; dim < Rank(0); ++dim) {
      std::vector<Dimension> dimensions = {{0, dim}, {result_, dim}};
      for (size_t i = 1; dim == attributes_.Int("feature_index") && i < result_; ++i) dimensions.push_back({i, 0});
      Add(kParallel, dimensions);
    }
  }

  void Broadcast() {
    const Dims& mapping = attributes_.Ints("broadcast_dimensions");
    for (int64_t dim = 0; dim < Rank(result_); ++dim) {
      const int64_t source = std::ranges::find(mapping, dim) - mapping.begin();
      std::vector<Dimension> dimensions = {{result_, dim}};
      if (source < Rank(0) && Size(0, source) == Size(result_, dim)) dimensions.push_back({0, source});
      Add(kParallel, dimensions);
    }
  }

  void Transpose() {
    const Dims& permutation = attributes_.Ints("permutation");
    for (int64_t dim = 0; dim < Rank(0); ++dim) Add(kParallel, {{0, permutation[dim]}, {result_, dim}});
  }

  // Walks both shapes from the front, and shares what the two current dimensions have in common. Where that is
  // nothing, each goes its own way until they have covered equally many elements again.
  void Reshape() {
    std::array<Dims, 2> left = {types_[0]->dims(), types_[1]->dims()};
    std::array<int64_t, 2> dim = {0, 0};
    std::array<int64_t, 2> covered = {1, 1};
    while (true) {
      for (const size_t side : {0, 1}) {
        while (dim[side] < Rank(side) && left[side][dim[side]] == 1) ++dim[side];
      }
      if (dim[0] == Rank(0) || dim[1] == Rank(1)) return;
      const int64_t shared = covered[0] == covered[1] ? std::gcd(left[0][dim[0]], left[1][dim[1]]) : 1;
      if (shared > 1) {
        const bool is_all = shared == Size(0, dim[0]) && shared == Size(1, dim[1]);
        AddPart(shared, kParallel, {{0, dim[0]}, {1, dim[1]}}, is_all);
        for (const size_t side : {0, 1}) left[side][dim[side]] /= shared;
      } else {
        const size_t side = covered[0] <= covered[1] ? 0 : 1;
        const int64_t size = std::exchange(left[side][dim[side]], 1);
        covered[side] *= size;
        AddPart(size, kWhole, {{side, dim[side]}}, false);
      }
    }
  }

  void Reverse() {
    for (int64_t dim = 0; dim < Rank(0); ++dim) Align(dim, kParallel, !Contains(attributes_.Ints("dimensions"), dim));
  }

  void Pad() {
    for (int64_t dim = 0; dim < Rank(0); ++dim) {
      const bool has_edges = attributes_.Ints("edge_padding_low")[dim] != 0 || Size(0, dim) != Size(result_, dim);
      Align(dim, attributes_.Ints("interior_padding")[dim] != 0 ? kWhole : has_edges ? kShifted : kParallel);
    }
  }

  // A picked element reaches the other devices as a sum with zeros, which must leave it as it is.
  bool HasNeutralZero() const { return types_[0]->element() != ElementType::kF8E8M0FNU; }

  void AddSliced(int64_t dim, Factor::Kind kind_if_several) {
    if (Size(0, dim) == Size(result_, dim)) return Align(dim, kParallel);
    Size(result_, dim) == 1 && HasNeutralZero() ? Add(kPicked, {{0, dim}}) : Align(dim, kind_if_several);
  }

  void Slice() {
    for (int64_t dim = 0; dim < Rank(0); ++dim) AddSliced(dim, kShifted);
  }

  void DynamicSlice() {
    for (int64_t dim = 0; dim < Rank(0); ++dim) AddSliced(dim, kWhole);
  }

  void DynamicUpdateSlice() {
    for (int64_t dim = 0; dim < Rank(0); ++dim) {
      if (Size(0, dim) == Size(1, dim)) {
        Align(dim, kParallel);
      } else {
        Add(Size(1, dim) == 1 ? kPicked : kWhole, {{0, dim}, {result_, dim}});
      }
    }
  }

  void Reduce() {
    const size_t count = op_.results.size();
    int64_t result_dim = 0;
    for (int64_t dim = 0; dim < Rank(0); ++dim) {
      const bool is_reduced = Contains(attributes_.Ints("dimensions"), dim);
      std::vector<Dimension> dimensions;
      for (size_t i = 0; i < count; ++i) {
        dimensions.push_back({i, dim});
        if (!is_reduced) dimensions.push_back({result_ + i, result_dim});
      }
      Add(is_reduced ? kReduced : kParallel, dimensions);
      if (!is_reduced) ++result_dim;
    }
  }

  void Windows() {
    const Dims& padding = attributes_.Ints("padding");
    for (int64_t dim = 0; dim < Rank(0); ++dim) {
      const bool is_single = attributes_.Ints("window_dimensions")[dim] == 1 && padding[2 * dim] == 0 &&
                             padding[2 * dim + 1] == 0 && attributes_.Ints("window_strides")[dim] == 1;
      const bool is_dense = op_.kind == kSelectAndScatter || attributes_.Ints("base_dilations")[dim] == 1;
      // A window as long as the operand is a running total, which lowering recognises only as it is.
      const bool has_halo = op_.kind == kReduceWindow && attributes_.Ints("window_dimensions")[dim] < Size(0, dim);
      Align(dim, !is_dense ? kWhole : is_single ? kParallel : has_halo ? kShifted : kWhole);
    }
  }

  void Product(const Dims& lhs_batch, const Dims& rhs_batch, const Dims& lhs_summed, const Dims& rhs_summed) {
    int64_t next = 0;
    for (size_t i = 0; i < lhs_batch.size(); ++i) {
      Add(kParallel, {{0, lhs_batch[i]}, {1, rhs_batch[i]}, {result_, next++}});
    }
    for (const int64_t dim : OtherDimensions(Rank(0), Concatenated(lhs_batch, lhs_summed))) {
      Add(kParallel, {{0, dim}, {result_, next++}});
    }
    for (const int64_t dim : OtherDimensions(Rank(1), Concatenated(rhs_batch, rhs_summed))) {
      Add(kParallel, {{1, dim}, {result_, next++}});
    }
    for (size_t i = 0; i < lhs_summed.size(); ++i) Add(kReduced, {{0, lhs_summed[i]}, {1, rhs_summed[i]}});
  }

  void Convolution() {
    const auto dimension = [&](size_t tensor, std::string_view name) {
      return Dimension{tensor, attributes_.Int(name)};
    };
    const bool has_batch_groups = attributes_.Int("batch_group_count") > 1;
    const bool has_feature_groups = attributes_.Int("feature_group_count") > 1;
    if (!has_batch_groups) {
      Add(kParallel, {dimension(0, "input_batch_dimension"), dimension(result_, "output_batch_dimension")});
    }
    if (!has_feature_groups) {
      Add(kReduced, {dimension(0, "input_feature_dimension"), dimension(1, "kernel_input_feature_dimension")});
    }
    Add(has_batch_groups || has_feature_groups ? kWhole : kParallel,
        {dimension(1, "kernel_output_feature_dimension"), dimension(result_, "output_feature_dimension")});
    const Dims& spatial = attributes_.Ints("input_spatial_dimensions");
    for (size_t i = 0; i < spatial.size(); ++i) {
      const bool has_halo = attributes_.Ints("lhs_dilation")[i] == 1;
      Add(has_halo ? kShifted : kWhole, {{0, spatial[i]}, {result_, attributes_.Ints("output_spatial_dimensions")[i]}});
    }
  }

  // Whether a device can tell from the indices alone which of them fall in its part of this dimension.
  bool CanPick(size_t indices, const Dims& indexed, int64_t dim) const {
    const ElementType type = types_[indices]->element();
    return Contains(indexed, dim) && (type == ElementType::kI32 || type == ElementType::kI64);
  }

  // Calls `visit` with each dimension of the indices but the index vector's, the dimension of the result or the
  // updates that goes with it, and the operand's if it is a batching dimension.
  template <typename Visit>
  void ForEachIndexDimension(size_t indices, const Dims& others, const Dims& batching, const Dims& operand_batching,
                             Visit visit) {
    const Dims dims = OtherDimensions(Rank(indices), {attributes_.Int("index_vector_dim")});
    for (size_t i = 0; i < dims.size(); ++i) {
      const size_t position = std::ranges::find(batching, dims[i]) - batching.begin();
      visit(dims[i], others[i], position < batching.size() ? std::optional(operand_batching[position]) : std::nullopt);
    }
  }

  void Gather() {
    const Dims& offset_dims = attributes_.Ints("offset_dims");
    const Dims& collapsed = attributes_.Ints("collapsed_slice_dims");
    const Dims& batching = attributes_.Ints("operand_batching_dims");
    ForEachIndexDimension(1, OtherDimensions(Rank(result_), offset_dims),
                          attributes_.Ints("start_indices_batching_dims"), batching,
                          [&](int64_t dim, int64_t result_dim, std::optional<int64_t> operand_dim) {
                            std::vector<Dimension> dimensions = {{1, dim}, {result_, result_dim}};
                            if (operand_dim) dimensions.push_back({0, *operand_dim});
                            Add(kParallel, dimensions);
                          });
    const Dims sliced = OtherDimensions(Rank(0), Concatenated(collapsed, batching));
    for (size_t i = 0; i < sliced.size(); ++i) {
      if (Size(0, sliced[i]) == Size(result_, offset_dims[i]))
        Add(kParallel, {{0, sliced[i]}, {result_, offset_dims[i]}});
    }
    for (const int64_t dim : collapsed) {
      if (CanPick(1, attributes_.Ints("start_index_map"), dim) && HasNeutralZero()) Add(kPicked, {{0, dim}});
    }
  }

  void Scatter() {
    const size_t count = op_.results.size();
    const auto in_inputs = [&](int64_t dim, std::vector<Dimension> dimensions) {
      for (size_t i = 0; i < count; ++i) dimensions.insert(dimensions.end(), {{i, dim}, {result_ + i, dim}});
      return dimensions;
    };
    const auto in_updates = [&](int64_t dim, std::vector<Dimension> dimensions) {
      for (size_t i = 0; i < count; ++i) dimensions.push_back({count + 1 + i, dim});
      return dimensions;
    };
    const Dims& window_dims = attributes_.Ints("update_window_dims");
    const Dims& inserted = attributes_.Ints("inserted_window_dims");
    const Dims& batching = attributes_.Ints("input_batching_dims");
    const Dims& indexed = attributes_.Ints("scatter_dims_to_operand_dims");
    const bool is_sum = SimpleCombiner(op_.regions[0]) == kAdd && op_.type().element() == types_[0]->element();
    ForEachIndexDimension(count, OtherDimensions(Rank(count + 1), window_dims),
                          attributes_.Ints("scatter_indices_batching_dims"), batching,
                          [&](int64_t dim, int64_t update_dim, std::optional<int64_t> input_dim) {
                            const std::vector<Dimension> dimensions = in_updates(update_dim, {{count, dim}});
                            if (input_dim) return Add(kParallel, in_inputs(*input_dim, dimensions));
                            Add(is_sum ? kReduced : kWhole, dimensions, false);
                          });
    const Dims windowed = OtherDimensions(Rank(0), Concatenated(inserted, batching));
    for (size_t i = 0; i < windowed.size(); ++i) {
      const bool is_all = Size(0, windowed[i]) == Size(count + 1, window_dims[i]) && !Contains(indexed, windowed[i]);
      is_all ? Add(kParallel, in_inputs(windowed[i], in_updates(window_dims[i], {})))
             : Add(kWhole, in_inputs(windowed[i], {}));
    }
    for (const int64_t dim : inserted) Add(CanPick(count, indexed, dim) ? kPicked : kWhole, in_inputs(dim, {}));
  }

  void Foreign() {
    const std::string_view name = op_.name();
    if (name == "chlo.top_k") return AlignLeading(Rank(0) - 1, true);
    const auto has_result_shape = [&](const Type* type) { return type->dims() == op_.type().dims(); };
    const bool is_structured = name == "chlo.ragged_dot" || name == "chlo.scan" || name == "chlo.constant";
    if (name.starts_with("chlo.") && !is_structured && std::ranges::all_of(types_, has_result_shape)) AlignExcept({});
  }

  void CustomCall() {
    for (const char* hint : {"LayoutConstraint", "MoveToDevice", "MoveToHost", "Sharding", "annotate_device_placement",
                             "mhlo.erf", "mhlo.tan", "xla.sdy.FuncResultSharding"}) {
      if (IsCallTo(op_, hint)) return AlignExcept({});
    }
    if (IsCallTo(op_, "AllocateBuffer")) return AlignExcept({});
    if (IsCallTo(op_, "mhlo.topk")) return AlignLeading(Rank(0) - 1, true);
    // JAX marks the calls that work on each matrix of a batch alone.
    const Attribute* frontend = attributes_.Find("mhlo.frontend_attributes");
    const auto* hints = frontend != nullptr ? frontend->As<Attributes>() : nullptr;
    if (int count = 0; hints != nullptr && hints->Find("num_batch_dims") != nullptr &&
                       absl::SimpleAtoi(hints->String("num_batch_dims"), &count)) {
      AlignLeading(std::min<int64_t>(count, Rank(result_)), false);
    }
  }

  const Op& op_;
  const Attributes& attributes_;
  const size_t result_;  // The number of the first result among the tensors.
  std::vector<const Type*> types_;
  Rule rule_;
};

}  // namespace

std::vector<Axes> Rule::AxesByFactor(size_t tensor, const Sharding& sharding, const AxisTable& table) const {
  std::vector<Axes> by_factor(factors.size());
  for (size_t dim = 0; dim < sharding.dims.size(); ++dim) {
    const Dims& parts = tensors[tensor][dim];
    const Axes& axes = sharding.dims[dim];
    if (parts.size() == 1 && factors[parts[0]].allows_padding) {
      by_factor[parts[0]] = axes;
      continue;
    }
    const int64_t* next = axes.begin();
    for (const int64_t part : parts) {
      int64_t left = factors[part].size;
      for (; next != axes.end() && left % table.Size({*next}) == 0; ++next) {
        by_factor[part].push_back(*next);
        left /= table.Size({*next});
      }
      if (left != 1) break;
    }
  }
  return by_factor;
}

Axes Rule::AxesOfDimension(const Dims& dimension, const std::vector<Axes>& by_factor, const AxisTable& table) const {
  Axes axes;
  for (const int64_t part : dimension) {
    axes = Concatenated(std::move(axes), by_factor[part]);
    if (table.Size(by_factor[part]) != factors[part].size) break;
  }
  return axes;
}

Rule RuleOf(const Op& op) { return RuleBuilder(op).Build(); }

Rule ElementwiseRule(const Type& type, size_t count) {
  Rule rule = {.tensors = {count, std::vector<Dims>(type.rank())}};
  for (int64_t dim = 0; dim < type.rank(); ++dim) {
    rule.factors.push_back({type.dim(dim), kParallel, true});
    for (std::vector<Dims>& tensor : rule.tensors) tensor[dim] = {dim};
  }
  return rule;
}

Rule ShareRule(const Type& whole, const Type& share) {
  Rule rule = ElementwiseRule(share, 2);
  for (int64_t dim = 0; dim < share.rank(); ++dim) {
    if (share.dim(dim) == 0 || whole.dim(dim) == share.dim(dim)) continue;
    rule.factors[dim].allows_padding = false;
    rule.tensors[0][dim] = {std::ssize(rule.factors), dim};
    rule.factors.push_back({whole.dim(dim) / share.dim(dim), kParallel, false});
  }
  return rule;
}

bool IsCallTo(const Op& op, std::string_view target) {
  return op.kind == kCustomCall && op.attributes.String("call_target_name") == target;
}

}  // namespace berth::shard

// The ops that make tensors, tell their shapes, and rearrange their elements.
#include <array>
#include <cmath>
#include <numeric>

#include "import/tensorflow/ops/op_table.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

// A constant larger than this, such as a frozen graph's weights, is not copied into each program that uses it.
constexpr size_t kMaxEmbeddedBytes = 1024;

Items Constant(const Call& call) {
  const TensorProto tensor = call.node.Tensor("value");
  if (tensor.data_type() == DataType::kString) return {Strings{tensor.dims(), tensor.ToStrings()}};
  const Type type(ElementTypeOf(tensor.data_type()), tensor.dims());
  const std::span<const std::byte> content = std::as_bytes(std::span(tensor.content()));
  if (content.size() <= kMaxEmbeddedBytes || std::ssize(content) != type.byte_size()) {
    return {call.emitter.Constant(tensor.ToLiteral())};
  }
  return {call.emitter.Parameter(type, HostTensor{.type = type, .bytes = {content, call.translator.file()}})};
}

// TensorFlow's loader feeds such strings with the paths of the checkpoint and of assets.
Items UnfedPlaceholder(const Call& call) {
  if (call.node.TypeNumber("dtype") == DataType::kString) return {Strings()};
  throw InvalidArgument("the signature has no input for it").WithAdvice("Add it to the signature's inputs.");
}

Items Forward(const Call& call) { return call.ItemsFrom(0); }

Tensor EnsureShape(const Call& call) {
  const Type wanted(call[0].element(), call.node.Shape("shape").value_or(call[0].dims()));
  if (!Accepts(wanted, call[0].type())) throw InvalidArgument("expected {}, got {}", wanted, call[0].type());
  return call[0];
}

Items Shapes(const Call& call) {
  Items shapes;
  for (const Item& item : call.ItemsFrom(0)) {
    // To TensorFlow a list or a resource is a scalar.
    const bool is_tensor = std::holds_alternative<Tensor>(item) || std::holds_alternative<Strings>(item);
    const Dims dims = is_tensor ? AsTensor(item).dims() : Dims();
    shapes.emplace_back(Integers(call.emitter, call.node.Element("out_type", kI32), dims));
  }
  return shapes;
}

Tensor ReshapeOp(const Call& call) { return Reshape(call[0], ResolveShape(KnownInts(call[1]), call[0].dims())); }

Tensor Squeeze(const Call& call) {
  const Tensor x = call[0];
  Dims dropped = call.node.Ints("squeeze_dims");
  for (int64_t& axis : dropped) axis = Axis(axis, x.rank());
  const bool drops_all = dropped.empty();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (drops_all && x.dim(axis) == 1) dropped.push_back(axis);
  }
  return Reshape(x, Picked(x.dims(), OtherDimensions(x.rank(), dropped)));
}

Tensor Range(const Call& call) {
  const ElementType element = call[0].element();
  const double delta = KnownNumber(call[2]);
  const double distance = KnownNumber(call[1] - call[0]);
  if (delta == 0 || distance * delta < 0) throw InvalidArgument("steps of {} never cover {}", delta, distance);
  const double steps = IsInteger(element) ? distance / delta : KnownNumber((call[1] - call[0]) / call[2]);
  if (!(steps < 0x1p52)) throw ResourceExhausted("a range of {} steps is too long", steps);
  return call[0] + Iota(call.emitter, Type(element, {static_cast<int64_t>(std::ceil(steps))}), 0) * call[2];
}

Tensor LinearSpace(const Call& call) {
  const Tensor steps = Iota(call.emitter, Type(call[0].element(), KnownShape(Flatten(call[2]))), 0);
  const int64_t last = std::max<int64_t>(steps.count() - 1, 1);
  return Select(Equal(steps, last), call[1], call[0] + steps * ((call[1] - call[0]) / last));
}

Tensor TransposeOp(const Call& call) {
  Dims permutation = KnownInts(call[1]);
  for (int64_t& axis : permutation) axis = Axis(axis, call[0].rank());
  return Transpose(call[0], permutation);
}

Tensor InvertPermutation(const Call& call) {
  const Tensor x = RequireRank(call[0], 1);
  call.CheckIndices(x, x.count());
  return ScatterRows(FullLike(x, 0), x, Iota(call.emitter, x.type(), 0), std::nullopt);
}

Tensor Join(const Tensors& parts, Tensor axis) { return Concatenate(parts, Axis(KnownInt(axis), parts.at(0).rank())); }

Tensor JoinAlongLastInput(const Call& call) { return Join(call.Range(0, call.size() - 1), call[call.size() - 1]); }

Tensor Pack(const Call& call) {
  return Stack(call.Range(0, call.size()), Axis(call.node.Int("axis", 0), call[0].rank() + 1));
}

Items ConcatOffsets(const Call& call) {
  const Tensors shapes = call.Range(1, call.size());
  Dims offset(shapes.at(0).count(), 0);
  const int64_t axis = Axis(KnownInt(call[0]), std::ssize(offset));
  Items offsets;
  for (const Tensor shape : shapes) {
    offsets.emplace_back(Integers(call.emitter, shape.element(), offset));
    offset[axis] += KnownInts(shape).at(axis);
  }
  return offsets;
}

Items Split(const Call& call) {
  const Tensor x = call[1];
  const int64_t axis = Axis(KnownInt(call[0]), x.rank());
  const int64_t count = call.node.Int("num_split");
  if (count < 1 || count > kMaxResults) throw InvalidArgument("cannot split {} into {} parts", x.type(), count);
  return SplitInto(x, axis, Dims(count, x.dim(axis) / count));
}

Items SplitBySizes(const Call& call) {
  const Tensor x = call[0];
  const int64_t axis = Axis(KnownInt(call[2]), x.rank());
  Dims sizes = KnownInts(call[1]);
  if (auto* open = std::ranges::find(sizes, -1); open != sizes.end()) {
    *open = x.dim(axis) - 1 - std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  }
  return SplitInto(x, axis, sizes);
}

Items Unpack(const Call& call) {
  const Tensor x = call[0];
  const int64_t axis = Axis(call.node.Int("axis", 0), x.rank());
  const int64_t count = call.node.Int("num");
  if (x.dim(axis) != count || count > kMaxResults) throw InvalidArgument("cannot unstack {} into {}", x.type(), count);
  Items parts;
  for (int64_t i = 0; i < count; ++i) parts.emplace_back(At(x, axis, i));
  return parts;
}

Tensor Tile(const Call& call) {
  const Tensor x = call[0];
  const Dims multiples = KnownShape(RequireDims(call[1], {x.rank()}));
  Dims spread;
  Dims mapping;
  Dims dims;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    spread.insert(spread.end(), {multiples[axis], x.dim(axis)});
    mapping.push_back(2 * axis + 1);
    dims.push_back(multiples[axis] * x.dim(axis));
  }
  return Reshape(BroadcastInDim(x, spread, mapping), dims);
}

Tensor ReverseOp(const Call& call) {
  Dims axes = KnownInts(call[1]);
  for (int64_t& axis : axes) axis = Axis(axis, call[0].rank());
  return Reverse(call[0], axes);
}

Tensor Roll(const Call& call) {
  Tensor x = call[0];
  const Dims axes = KnownInts(call[2]);
  for (size_t i = 0; i < axes.size() && x.count() > 0; ++i) {
    const int64_t axis = Axis(axes[i], x.rank());
    const int64_t size = x.dim(axis);
    const Tensor start = (size - At(Flatten(call[1]), 0, static_cast<int64_t>(i)) % size) % size;
    if (IsConstant(start)) {
      x = Concatenate({Slice(x, axis, KnownInt(start), size - KnownInt(start)), Slice(x, axis, 0, KnownInt(start))},
                      axis);
    } else {
      x = DynamicSlice(Concatenate({x, x}, axis), axis, start, size);
    }
  }
  return x;
}

// Before and after each axis.
struct Edges {
  Dims low;
  Dims high;
};

Edges EdgesOf(Tensor pairs, int64_t rank) {
  const Dims numbers = KnownInts(RequireDims(pairs, {rank, 2}));
  Edges edges;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] < 0) throw InvalidArgument("the padding {} is negative", ToString(numbers));
    (i % 2 == 0 ? edges.low : edges.high).push_back(numbers[i]);
  }
  return edges;
}

Tensor PadOp(const Call& call) {
  const Edges edges = EdgesOf(call[1], call[0].rank());
  return Pad(call[0], call.size() > 2 ? Operand(call[2]) : Operand(0), edges.low, edges.high);
}

// A reflection leaves out the element at the edge, and a symmetric one repeats it.
int64_t MirrorGap(const Call& call) { return call.node.String("mode") == "REFLECT" ? 1 : 0; }

Tensor MirrorPad(const Call& call) {
  Tensor x = call[0];
  const auto [low, high] = EdgesOf(call[1], x.rank());
  const int64_t gap = MirrorGap(call);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (low[axis] == 0 && high[axis] == 0) continue;
    const Tensor before = Reverse(Slice(x, axis, gap, low[axis]), {axis});
    const Tensor after = Reverse(Slice(x, axis, x.dim(axis) - gap - high[axis], high[axis]), {axis});
    x = Concatenate({before, x, after}, axis);
  }
  return x;
}

Tensor MirrorPadGradient(const Call& call) {
  Tensor x = call[0];
  const auto [low, high] = EdgesOf(call[1], x.rank());
  const int64_t gap = MirrorGap(call);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (low[axis] == 0 && high[axis] == 0) continue;
    const int64_t size = x.dim(axis) - low[axis] - high[axis];
    const Tensor before = Reverse(Slice(x, axis, 0, low[axis]), {axis});
    const Tensor after = Reverse(Slice(x, axis, low[axis] + size, high[axis]), {axis});
    x = Slice(x, axis, low[axis], size) + PadAxis(before, 0, axis, gap, size - gap - low[axis]) +
        PadAxis(after, 0, axis, size - gap - high[axis], gap);
  }
  return x;
}

// Takes and gives the channels last.
Tensor MoveBlocks(Tensor x, int64_t block, bool is_to_depth) {
  const auto [batch, height, width, depth] = std::array{x.dim(0), x.dim(1), x.dim(2), x.dim(3)};
  const Dims exchange = {0, 1, 3, 2, 4, 5};
  if (is_to_depth) {
    const Tensor blocks = Reshape(x, {batch, height / block, block, width / block, block, depth});
    return Reshape(Transpose(blocks, exchange), {batch, height / block, width / block, block * block * depth});
  }
  const Tensor blocks = Reshape(x, {batch, height, width, block, block, depth / block / block});
  return Reshape(Transpose(blocks, exchange), {batch, height * block, width * block, depth / block / block});
}

Tensor BetweenSpaceAndDepth(const Call& call) {
  const int64_t block = call.node.Int("block_size");
  if (block < 1 || block > INT32_MAX) throw InvalidArgument("the block size must be positive, got {}", block);
  const bool is_to_depth = call.node.op == "SpaceToDepth";
  if (call.node.String("data_format", "NHWC") == "NHWC") return MoveBlocks(RequireRank(call[0], 4), block, is_to_depth);
  return Transpose(MoveBlocks(Transpose(call[0], {0, 2, 3, 1}), block, is_to_depth), {0, 3, 1, 2});
}

Dims BlockShape(Tensor sizes) {
  Dims block = KnownShape(sizes);
  if (Contains(block, 0)) throw InvalidArgument("the block {} is empty", ToString(block));
  return block;
}

// With the dimensions [batch, rows, block, columns, block, rest], the order that puts the blocks first.
Dims BlocksFirst(int64_t block_rank, int64_t rank) {
  Dims order;
  for (int64_t i = 0; i < block_rank; ++i) order.push_back(2 * i + 2);
  order.push_back(0);
  for (int64_t i = 0; i < block_rank; ++i) order.push_back(2 * i + 1);
  return Concatenated(order, OtherDimensions(rank + block_rank, order));
}

Tensor SpaceToBatch(const Call& call) {
  Tensor x = call[0];
  const Dims block = BlockShape(call[1]);
  const auto [low, high] = EdgesOf(call[2], std::ssize(block));
  Dims split = {x.dim(0)};
  Dims dims = {x.dim(0) * Product(block)};
  for (int64_t i = 0; i < std::ssize(block); ++i) {
    x = PadAxis(x, 0, i + 1, low[i], high[i]);
    dims.push_back(x.dim(i + 1) / block[i]);
    split.insert(split.end(), {dims.back(), block[i]});
  }
  const Dims rest(x.dims().begin() + dims.size(), x.dims().end());
  const Tensor moved = Transpose(Reshape(x, Concatenated(split, rest)), BlocksFirst(std::ssize(block), x.rank()));
  return Reshape(moved, Concatenated(dims, rest));
}

Tensor BatchToSpace(const Call& call) {
  Tensor x = call[0];
  const Dims block = BlockShape(call[1]);
  const auto [low, high] = EdgesOf(call[2], std::ssize(block));
  Dims dims = x.dims();
  dims.at(0) /= Product(block);
  x = Reshape(x, Concatenated(block, dims));
  const Dims order = BlocksFirst(std::ssize(block), std::ssize(dims));
  Dims inverse(order.size());
  for (size_t i = 0; i < block.size(); ++i) dims.at(i + 1) *= block[i];
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
  x = Reshape(Transpose(x, inverse), dims);
  for (int64_t i = 0; i < std::ssize(block); ++i) x = Slice(x, i + 1, low[i], dims[i + 1] - low[i] - high[i]);
  return x;
}

Tensor BroadcastShapes(const Call& call) {
  return Integers(call.emitter, call[0].element(), BroadcastShape(KnownShape(call[0]), KnownShape(call[1])));
}

// For each of two shapes, the axes of their broadcast along which its gradient is summed.
Items BroadcastGradientAxes(const Call& call) {
  const std::array shapes = {KnownShape(call[0]), KnownShape(call[1])};
  const size_t rank = BroadcastShape(shapes[0], shapes[1]).size();
  Items results;
  for (const Dims& shape : shapes) {
    const Dims aligned = Concatenated(Dims(rank - shape.size(), 1), shape);
    Dims axes;
    for (size_t axis = 0; axis < rank && shapes[0] != shapes[1]; ++axis) {
      if (aligned[axis] == 1) axes.push_back(static_cast<int64_t>(axis));
    }
    results.emplace_back(Integers(call.emitter, call[0].element(), axes));
  }
  return results;
}

Tensor SizeOf(const Call& call) { return Integer(call.emitter, call.node.Element("out_type", kI32), call[0].count()); }

Tensor Empty(const Call& call) { return Full(call.emitter, Type(call.node.Element("dtype"), KnownShape(call[0])), 0); }

// clang-format off
constexpr OpRow kOps[] = {
    {"Const HostConst",       Constant},
    {"Placeholder",           UnfedPlaceholder},
    {"DebugGradientIdentity DebugIdentityV2 DeepCopy GuaranteeConst Identity IdentityN PlaceholderWithDefault "
     "PreventGradient Snapshot StopGradient _EagerConst", Forward},
    {"BatchToSpaceND",        BatchToSpace},
    {"BroadcastArgs",         BroadcastShapes},
    {"BroadcastGradientArgs", BroadcastGradientAxes, "r0 r1"},
    {"ConcatOffset",          ConcatOffsets},
    {"ConcatV2",              JoinAlongLastInput},
    {"DepthToSpace SpaceToDepth", BetweenSpaceAndDepth},
    {"Empty",                 Empty},
    {"EnsureShape",           EnsureShape},
    {"InvertPermutation",     InvertPermutation},
    {"LinSpace",              LinearSpace},
    {"MirrorPad",             MirrorPad},
    {"MirrorPadGrad",         MirrorPadGradient},
    {"Pack",                  Pack},
    {"Pad PadV2",             PadOp},
    {"Range",                 Range},
    {"Reshape",               ReshapeOp},
    {"ReverseV2",             ReverseOp},
    {"Roll",                  Roll},
    {"Shape ShapeN",          Shapes},
    {"Size",                  SizeOf},
    {"SpaceToBatchND",        SpaceToBatch},
    {"Split",                 Split},
    {"SplitV",                SplitBySizes},
    {"Squeeze",               Squeeze},
    {"Tile",                  Tile},
    {"Transpose",             TransposeOp},
    {"Unpack",                Unpack},
    {"BroadcastTo",           [](const Call& call) { return BroadcastTo(call[0], KnownShape(call[1])); }},
    {"Concat",                [](const Call& call) { return Join(call.Range(1, call.size()), call[0]); }},
    {"ConjugateTranspose",    [](const Call& call) { return Conjugate(TransposeOp(call)); }},
    {"ExpandDims",            [](const Call& call) { return ExpandDims(call[0], KnownInt(call[1])); }},
    {"Fill",                  [](const Call& call) { return BroadcastTo(Reshape(call[1], {}), KnownShape(call[0])); }},
    {"OnesLike",              [](const Call& call) { return FullLike(call[0], 1); }},
    {"Rank",                  [](const Call& call) { return Integer(call.emitter, kI32, call[0].rank()); }},
    {"ZerosLike",             [](const Call& call) { return Items{ZerosLike(call.ValueOf(0))}; }},
};
// clang-format on

}  // namespace

Dims ResolveShape(Dims wanted, const Dims& dims) {
  auto* open = std::ranges::find(wanted, -1);
  if (open == wanted.end()) return wanted;
  // An empty tensor has no size to divide, and then the sizes that are not zero are compared.
  const auto size_of = [&](Dims sizes) {
    if (Contains(wanted, 0)) std::ranges::replace(sizes, 0, 1);
    return Type(kBool, std::move(sizes)).element_count();
  };
  *open = 1;
  *open = size_of(dims) / size_of(wanted);
  return wanted;
}

Items SplitInto(Tensor x, int64_t axis, const Dims& sizes) {
  Items parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.emplace_back(Slice(x, axis, start, size));
    start += size;
  }
  if (start != x.dim(axis))
    throw InvalidArgument("parts of {} do not cover axis {} of {}", ToString(sizes), axis, x.type());
  return parts;
}

OpRows ArrayOps() { return kOps; }

}  // namespace berth::tensorflow

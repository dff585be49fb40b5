// The ops that move elements: view, take, put and assemble.
#include <algorithm>

#include "base/error.h"
#include "compile/core/builder.h"
#include "compile/core/core_ops.h"
#include "compile/core/points.h"
#include "compile/core/scalar_ops.h"

namespace berth {
namespace {

using enum OpKind;

// Looking for the piece that a view lies in takes time for each piece, and there may be a view for each piece too.
constexpr size_t kMaxSearchedPieces = 64;

// A dimension of size one has no stride to speak of. Giving it zero makes equal layouts look equal.
AffineIndex Canonical(AffineIndex layout, const Dims& dims) {
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) layout.strides[i] = 0;
  }
  return layout;
}

Attributes LayoutAttributes(const AffineIndex& layout, const Dims& dims) {
  return {{"offset", layout.offset}, {"strides", Canonical(layout, dims).strides}};
}

std::span<const std::byte> ElementBytes(const Literal& literal, int64_t position) {
  const size_t width = ByteWidth(literal.type().element());
  return literal.bytes().subspan(literal.is_splat() ? 0 : position * width, width);
}

Literal ViewOfLiteral(const Literal& source, const Type& type, const AffineIndex& layout) {
  std::vector<std::byte> bytes;
  ForEachPoint(type.dims(), [&](const Dims& point) {
    std::ranges::copy(ElementBytes(source, PositionAt(layout, point)), std::back_inserter(bytes));
  });
  return {type, std::move(bytes)};
}

Literal AssembleLiterals(const Type& type, const std::vector<Builder::Piece>& pieces) {
  std::vector<std::byte> bytes(type.byte_size());
  for (const Builder::Piece& piece : pieces) {
    AffineIndex layout = AffineIndex::Dense(type.dims());
    layout.offset = PositionAt(layout, piece.start);
    int64_t position = 0;
    ForEachPoint(piece.value->type.dims(), [&](const Dims& point) {
      const std::span<const std::byte> element = ElementBytes(*LiteralOf(piece.value), position++);
      std::ranges::copy(element, &bytes[PositionAt(layout, point) * element.size()]);
    });
  }
  return {type, std::move(bytes)};
}

// The corner of the box that `layout` addresses in an array of shape `target`, if it addresses a box.
std::optional<Dims> BoxStart(const Dims& target, const Dims& box, const AffineIndex& layout) {
  if (box.size() != target.size()) return std::nullopt;
  const Dims strides = RowMajorStrides(target);
  Dims start(box.size());
  for (size_t i = 0; i < box.size(); ++i) {
    start[i] = layout.offset / strides[i] % target[i];
    if ((box[i] != 1 && layout.strides[i] != strides[i]) || start[i] + box[i] > target[i]) return std::nullopt;
  }
  return start;
}

}  // namespace

Value* Builder::View(Value* source, const Dims& dims, const AffineIndex& layout) {
  if (dims == source->type.dims() && layout.IsDense(dims)) return source;
  const Type type = source->type.WithDims(dims);
  if (type.element_count() == 0) return Zeros(type);
  BERTH_CHECK(layout.Lowest(dims) >= 0 && layout.Highest(dims) < source->type.element_count());

  if (const Literal* literal = LiteralOf(source)) {
    if (literal->is_splat()) return Constant(literal->WithType(type));
    // A broadcast stays a view, since later stages make use of its zero strides.
    const bool is_small = type.element_count() <= std::min(kMaxFoldedElements, source->type.element_count());
    if (is_small) return Constant(ViewOfLiteral(*literal, type, layout));
  }
  if (ProducedBy(source, kIota) != nullptr && type.element_count() == 1) {
    return Splat(Scalar::FromInt(type.element(), layout.offset), dims);
  }
  if (const Op* inner = ProducedBy(source, kView)) {
    const Composition composed = Compose(layout, dims, source->type.dims(), LayoutOf(*inner));
    if (composed.index) return View(inner->operands[0], dims, *composed.index);
  }
  if (const Op* assemble = ProducedBy(source, kAssemble)) {
    if (Value* view = ViewOfPiece(*assemble, dims, layout)) return view;
  }
  return EmitOne(kView, {source}, type, LayoutAttributes(layout, dims));
}

// A view that stays inside one piece of an assemble is a view of that piece.
Value* Builder::ViewOfPiece(const Op& assemble, const Dims& dims, const AffineIndex& layout) {
  if (assemble.operands.size() > kMaxSearchedPieces) return nullptr;
  const Dims& whole = assemble.type().dims();
  std::vector<AffineIndex> coordinates;
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const std::optional<AffineIndex> coordinate = CoordinateOf(layout, dims, whole, axis);
    if (!coordinate) return nullptr;
    coordinates.push_back(*coordinate);
  }
  const int64_t* start = assemble.attributes.Ints("starts").data();
  for (Value* piece : assemble.operands) {
    const Dims piece_strides = RowMajorStrides(piece->type.dims());
    AffineIndex inside{0, Dims(dims.size(), 0)};
    bool fits = true;
    for (size_t axis = 0; axis < whole.size(); ++axis, ++start) {
      const AffineIndex& coordinate = coordinates[axis];
      fits = fits && coordinate.Lowest(dims) >= *start && coordinate.Highest(dims) < *start + piece->type.dims()[axis];
      inside.offset += (coordinate.offset - *start) * piece_strides[axis];
      for (size_t i = 0; i < dims.size(); ++i) inside.strides[i] += coordinate.strides[i] * piece_strides[axis];
    }
    if (fits) return View(piece, dims, inside);
  }
  return nullptr;
}

Value* Builder::Reshape(Value* source, const Dims& dims) {
  if (Product(dims) != source->type.element_count()) {
    throw InvalidArgument("cannot reshape {} to {}", source->type, ToString(dims));
  }
  return View(source, dims, AffineIndex::Dense(dims));
}

Value* Builder::Broadcast(Value* source, const Dims& dims, const Dims& mapping) {
  const Dims source_strides = RowMajorStrides(source->type.dims());
  AffineIndex layout{0, Dims(dims.size(), 0)};
  for (int i = 0; i < source->type.rank(); ++i) {
    if (source->type.dim(i) == 1) continue;
    if (source->type.dim(i) != dims[mapping[i]]) {
      throw InvalidArgument("cannot broadcast {} to {}", source->type, ToString(dims));
    }
    layout.strides[mapping[i]] = source_strides[i];
  }
  return View(source, dims, layout);
}

Value* Builder::Transpose(Value* source, const Dims& permutation) {
  const Dims source_strides = RowMajorStrides(source->type.dims());
  Dims dims;
  AffineIndex layout;
  for (const int64_t axis : permutation) {
    dims.push_back(source->type.dim(axis));
    layout.strides.push_back(source_strides[axis]);
  }
  return View(source, dims, layout);
}

Value* Builder::Slice(Value* source, int64_t axis, int64_t start, int64_t count, int64_t step) {
  Dims dims = source->type.dims();
  AffineIndex layout = AffineIndex::Dense(dims);
  layout.offset = start * layout.strides[axis];
  if (count > 1) layout.strides[axis] *= step;
  dims[axis] = count;
  return View(source, dims, layout);
}

Value* Builder::Materialize(Value* value) {
  return LiteralOf(value) != nullptr ? value : EmitOne(kOptimizationBarrier, {value}, value->type);
}

Value* Builder::Take(Value* source, Value* offsets, AffineIndex layout) {
  const Dims& dims = offsets->type.dims();
  const Type type = source->type.WithDims(dims);
  if (source->type.element_count() == 0 || type.element_count() == 0) return Zeros(type);
  if (const Literal* literal = LiteralOf(source); literal != nullptr && literal->is_splat()) {
    return Constant(literal->WithType(type));
  }
  if (const std::optional<Scalar> offset = SplatOf(offsets)) {
    layout.offset += offset->AsInt();
    return View(source, dims, layout);
  }
  return EmitOne(kTake, {source, offsets}, type, LayoutAttributes(layout, dims));
}

Value* Builder::Put(Value* target, Value* offsets, Value* updates, AffineIndex layout, std::optional<OpKind> combiner,
                    const Dims& colliding) {
  const Dims& dims = updates->type.dims();
  const ElementType type = target->type.element();
  if (updates->type.element_count() == 0 || target->type.element_count() == 0) return target;

  if (const std::optional<Scalar> offset = SplatOf(offsets)) {
    if (offset->AsInt() < 0) return target;
    layout.offset += offset->AsInt();
    offsets = Zeros(offsets->type);
    // Updating in place pays when the update is small. A large one is better written to a new array with the rest
    // around it, because it can then be computed from the old array in the same pass.
    const std::optional<Dims> start = BoxStart(target->type.dims(), dims, layout);
    if (start && 2 * updates->type.element_count() > target->type.element_count()) {
      if (combiner) updates = Apply(*combiner, {View(target, dims, layout), updates});
      return Overwrite(target, {updates, *start});
    }
  }
  if (combiner && !IsWide(type)) {
    const ElementType wide = WideType(type);
    return Convert(Put(Convert(target, wide), offsets, Convert(updates, wide), layout, combiner, colliding), type);
  }
  Attributes attributes = LayoutAttributes(layout, dims);
  attributes.Set("combiner", std::string(combiner ? Info(*combiner).name : ""));
  attributes.Set("colliding", colliding);
  return EmitOne(kPut, {target, offsets, updates}, target->type, std::move(attributes));
}

Value* Builder::Assemble(const Type& type, std::vector<Piece> pieces) {
  std::erase_if(pieces, [](const Piece& piece) { return piece.value->type.element_count() == 0; });
  if (pieces.size() == 1) return pieces[0].value;
  const auto is_constant = [](const Piece& piece) { return LiteralOf(piece.value) != nullptr; };
  if (type.element_count() <= kMaxFoldedElements && std::ranges::all_of(pieces, is_constant)) {
    return Constant(AssembleLiterals(type, pieces));
  }
  Values operands;
  Dims starts;
  for (const Piece& piece : pieces) {
    operands.push_back(piece.value);
    starts.insert(starts.end(), piece.start.begin(), piece.start.end());
  }
  return EmitOne(kAssemble, operands, type, {{"starts", starts}});
}

Value* Builder::Concatenate(const Values& values, int64_t axis) {
  Dims dims = values[0]->type.dims();
  Dims start(dims.size(), 0);
  std::vector<Piece> pieces;
  for (Value* value : values) {
    dims[axis] = value->type.dim(axis);
    if (value->type.dims() != dims) {
      throw InvalidArgument("cannot concatenate {} and {} along dimension {}", values[0]->type, value->type, axis);
    }
    pieces.push_back({value, start});
    start[axis] += value->type.dim(axis);
  }
  dims[axis] = start[axis];
  return Assemble(values[0]->type.WithDims(dims), std::move(pieces));
}

// Cuts the two slabs on either side of the piece off the target, one dimension after another.
Value* Builder::Overwrite(Value* target, const Piece& piece) {
  std::vector<Piece> pieces = {piece};
  Piece rest{target, Dims(piece.start.size(), 0)};
  for (int axis = 0; axis < target->type.rank(); ++axis) {
    const int64_t begin = piece.start[axis];
    const int64_t end = begin + piece.value->type.dim(axis);
    pieces.push_back({Slice(rest.value, axis, 0, begin), rest.start});
    rest.start[axis] = end;
    pieces.push_back({Slice(rest.value, axis, end, target->type.dim(axis) - end), rest.start});
    rest.start[axis] = begin;
    rest.value = Slice(rest.value, axis, begin, end - begin);
  }
  return Assemble(target->type, std::move(pieces));
}

}  // namespace berth

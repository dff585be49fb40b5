#include "import/tensorflow/translate/list.h"

#include <algorithm>

#include "import/tensorflow/translate/emitter.h"

namespace berth::tensorflow {
namespace {

// A loose list holds an item for each element, even for one that was never set.
constexpr int64_t kMaxLength = 1 << 24;

Dims RowShape(Tensor rows) { return Picked(rows.dims(), OtherDimensions(rows.rank(), {Axis(0, rows.rank())})); }

// Fills in what `shape` leaves open. Where the two disagree, it stays as it is.
void Refine(PartialShape& shape, const PartialShape& other) {
  if (!shape) shape = other;
  if (!other || other->size() != shape->size()) return;
  for (size_t i = 0; i < shape->size(); ++i) {
    if ((*shape)[i] == kUnknownDim) (*shape)[i] = (*other)[i];
  }
}

NotStatic UnevenElements() {
  return {Unimplemented("a list whose elements differ in shape is used as one tensor")
              .WithAdvice("Give all the elements of a tf.TensorArray one shape.")};
}

size_t CheckedIndex(Tensor index, const Items& items) {
  const int64_t position = KnownInt(index);
  if (position < 0 || position >= std::ssize(items)) {
    throw InvalidArgument("a list of {} elements has no element {}", items.size(), position);
  }
  return position;
}

}  // namespace

List List::OfRows(Tensor rows) {
  Emitter& emitter = rows.emitter();
  return {emitter, {rows.element(), RowShape(rows)}, Packed{rows, Integer(emitter, ElementType::kI32, rows.dim(0))}};
}

bool List::IsSameAs(const List& other) const {
  if (contents_.index() != other.contents_.index()) return false;
  if (packed() == nullptr) {
    return std::ranges::equal(std::get<Items>(contents_), std::get<Items>(other.contents_), IsSame);
  }
  return IsSame(packed()->rows, other.packed()->rows) && IsSame(Length(), other.Length());
}

Tensor List::Length() const {
  return packed() != nullptr ? packed()->length : Integer(*emitter_, ElementType::kI32, Capacity());
}

int64_t List::Capacity() const {
  return packed() != nullptr ? packed()->rows.dim(0) : std::ssize(std::get<Items>(contents_));
}

PartialShape List::ElementShape(const PartialShape& hint) const {
  if (packed() != nullptr) return RowShape(packed()->rows);
  for (const Item& item : std::get<Items>(contents_)) {
    if (const auto* tensor = std::get_if<Tensor>(&item)) return tensor->dims();
  }
  PartialShape shape = traits_.shape;
  Refine(shape, hint);
  return shape;
}

std::optional<Item> List::Repeated() const {
  if (packed() != nullptr) return packed()->repeated;
  const auto& items = std::get<Items>(contents_);
  if (items.empty()) return Absent();
  const auto* first = std::get_if<Tensor>(&items.front());
  if (first == nullptr || !IsConstant(*first)) return std::nullopt;
  const bool are_equal = std::ranges::all_of(items, [&](const Item& item) { return IsSame(item, *first); });
  return are_equal ? std::optional<Item>(*first) : std::nullopt;
}

Tensor List::Zeros(const PartialShape& hint, const Dims& leading) const {
  const PartialShape shape = ElementShape(hint);
  if (!traits_.element || !shape || Contains(*shape, kUnknownDim)) {
    throw NotStatic{InvalidArgument("an element of a list is read before it is set, and its shape is unknown")
                        .WithAdvice("Give the tf.TensorArray an element_shape.")};
  }
  return Full(*emitter_, Type(*traits_.element, Concatenated(leading, *shape)), 0);
}

void List::RequireFits(const Item& item) const {
  const auto* tensor = std::get_if<Tensor>(&item);
  if (tensor == nullptr || !traits_.element) return;
  const Type wanted(*traits_.element, traits_.shape.value_or(tensor->dims()));
  if (!Accepts(wanted, tensor->type())) throw InvalidArgument("a list of {} cannot hold {}", wanted, tensor->type());
}

Items List::Loosen() const {
  if (packed() == nullptr) return std::get<Items>(contents_);
  Items items;
  for (int64_t i = 0, length = KnownInt(Length()); i < length; ++i) items.emplace_back(At(packed()->rows, 0, i));
  return items;
}

List::Packed List::Pack(const PartialShape& hint, int64_t capacity) const {
  if (packed() != nullptr) {
    return {PadAxis(packed()->rows, 0, 0, 0, capacity - Capacity()), Length(), packed()->repeated};
  }
  Tensors parts;
  int64_t unset_count = 0;
  const auto add_unset = [&] {
    if (unset_count > 0) parts.push_back(Zeros(hint, {std::exchange(unset_count, 0)}));
  };
  const PartialShape shape = ElementShape(hint);
  for (const Item& item : std::get<Items>(contents_)) {
    if (IsAbsent(item)) {
      ++unset_count;
      continue;
    }
    const auto* tensor = std::get_if<Tensor>(&item);
    if (tensor == nullptr || tensor->dims() != shape) throw UnevenElements();
    add_unset();
    parts.push_back(ExpandDims(*tensor, 0));
  }
  unset_count += capacity - Capacity();
  add_unset();
  return {parts.empty() ? Zeros(hint, {0}) : Concatenate(parts, 0), Length()};
}

Item List::Get(Tensor index, const PartialShape& hint) const {
  if (packed() == nullptr && IsConstant(index)) {
    const auto& items = std::get<Items>(contents_);
    const Item& item = items[CheckedIndex(index, items)];
    return IsAbsent(item) ? Zeros(hint, {}) : item;
  }
  const Packed list = Pack(hint, Capacity());
  return list.repeated ? *list.repeated : DropDim(DynamicSlice(list.rows, 0, index, 1), 0);
}

Tensor List::Gather(Tensor indices, const PartialShape& hint) const {
  return tensorflow::Gather(Pack(hint, Capacity()).rows, indices, 0);
}

Tensor List::Stack(const PartialShape& hint) const {
  return Slice(Pack(hint, Capacity()).rows, 0, 0, KnownInt(Length()));
}

List List::Set(Tensor index, const Item& item) const {
  RequireFits(item);
  const auto* tensor = std::get_if<Tensor>(&item);
  const bool fits_rows = tensor != nullptr && ElementShape(tensor->dims()) == tensor->dims();
  if (!fits_rows || (packed() == nullptr && IsConstant(index))) {
    Items items = Loosen();
    items[CheckedIndex(index, items)] = item;
    return With(std::move(items));
  }
  return With(Packed{DynamicUpdate(Pack(tensor->dims(), Capacity()).rows, ExpandDims(*tensor, 0), {index}), Length()});
}

List List::Push(const Item& item) const {
  RequireFits(item);
  const auto* tensor = std::get_if<Tensor>(&item);
  const bool has_room = packed() != nullptr && traits_.max_length != kUnbounded && Capacity() >= traits_.max_length;
  if (!has_room || tensor == nullptr || tensor->dims() != ElementShape()) {
    Items items = Loosen();
    items.push_back(item);
    return With(std::move(items));
  }
  const bool repeats = packed()->repeated && IsSame(*packed()->repeated, item);
  return With(Packed{DynamicUpdate(packed()->rows, ExpandDims(*tensor, 0), {Length()}), Length() + 1,
                     repeats ? packed()->repeated : std::nullopt});
}

List List::WithoutLast() const {
  if (packed() == nullptr) return Resize(Capacity() - 1);
  return With(Packed{packed()->rows, Length() - 1, packed()->repeated});
}

List List::Resize(int64_t length) const {
  if (length < 0) throw InvalidArgument("a list cannot have {} elements", length);
  if (length > kMaxLength) throw ResourceExhausted("a list can have {} elements at most, got {}", kMaxLength, length);
  Items items = Loosen();
  items.resize(length);
  return With(std::move(items));
}

}  // namespace berth::tensorflow

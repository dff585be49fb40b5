// TensorLists, TensorFlow 1's TensorArrays, and optional values.
#include "import/tensorflow/ops/op_table.h"
#include "import/tensorflow/translate/list.h"

namespace berth::tensorflow {
namespace {

using enum OpKind;
using enum ElementType;

// An input that gives the shape of elements. The scalar -1 says that not even the rank is known.
PartialShape ShapeHint(const Call& call, size_t input) {
  if (input >= call.size()) return call.node.Shape("element_shape");
  if (call[input].rank() == 0 || !IsConstant(call[input])) return std::nullopt;
  return KnownInts(call[input]);
}

List EmptyList(const Call& call, const PartialShape& shape, int64_t max_length = List::kUnbounded) {
  const DataType type = call.node.TypeNumber(call.node.Has("dtype") ? "dtype" : "element_dtype");
  return {call.emitter, {NumericType(type), shape, std::max(max_length, List::kUnbounded)}, Items()};
}

// A bound that only the running program knows is not used.
Items BoundedList(const Call& call) {
  return {EmptyList(call, ShapeHint(call, 0), IsConstant(call[1]) ? KnownInt(call[1]) : List::kUnbounded).ToItem()};
}

void CheckInside(const Call& call, const List& list, Tensor indices) {
  call.Check((indices >= 0) & (indices < list.Length()), "an index lies outside a list");
}

List Set(const Call& call, List list, Tensor index, const Item& item, bool grows) {
  if (grows) list = list.Resize(std::max(KnownInt(list.Length()), KnownInt(index) + 1));
  CheckInside(call, list, index);
  return list.Set(index, item);
}

List Scatter(const Call& call, List list, Tensor rows, Tensor indices) {
  const Dims positions = KnownInts(RequireDims(indices, {rows.dim(0)}));
  const int64_t length = KnownInt(list.Length());
  if (length <= rows.dim(0) && positions == Sequence(rows.dim(0))) return List::OfRows(rows);
  if (positions.empty()) return list;
  call.CheckIndices(indices, INT32_MAX);
  Items items = list.Resize(std::max(length, std::ranges::max(positions) + 1)).Loosen();
  for (int64_t i = 0; i < rows.dim(0); ++i) items.at(positions[i]) = At(rows, 0, i);
  return list.With(std::move(items));
}

Items GetItem(const Call& call) {
  CheckInside(call, AsList(call.item(0)), call[1]);
  return {AsList(call.item(0)).Get(call[1], ShapeHint(call, 2))};
}

Items SetItem(const Call& call) {
  const bool grows = call.node.Bool("resize_if_index_out_of_bounds");
  return {Set(call, AsList(call.item(0)), call[1], call.item(2), grows).ToItem()};
}

Tensor GatherItems(const Call& call) {
  CheckInside(call, AsList(call.item(0)), call[1]);
  return AsList(call.item(0)).Gather(call[1], ShapeHint(call, 2));
}

Items ScatterIntoNew(const Call& call) {
  const int64_t length = call.size() > 3 ? std::max<int64_t>(KnownInt(call[3]), 0) : 0;
  return {Scatter(call, EmptyList(call, ShapeHint(call, 2)).Resize(length), call[0], call[1]).ToItem()};
}

Items PushBack(const Call& call) {
  const List& list = AsList(call.item(0));
  const int64_t bound = list.traits().max_length;
  if (bound != List::kUnbounded) call.Check(list.Length() < bound, fmt::format("a list grows past {} elements", bound));
  return {list.Push(call.item(1)).ToItem()};
}

Items PopBack(const Call& call) {
  const List& list = AsList(call.item(0));
  call.Check(list.Length() > 0, "an element is taken from an empty list");
  return {list.WithoutLast().ToItem(), list.Get(list.Length() - 1, ShapeHint(call, 1))};
}

Tensor ElementShape(const Call& call) {
  const ElementType element = call.node.Element("shape_type");
  const PartialShape shape = AsList(call.item(0)).ElementShape();
  return shape ? Integers(call.emitter, element, *shape) : Integer(call.emitter, element, -1);
}

// Also gives the first size of each element.
Items ConcatenateItems(const Call& call) {
  const List& list = AsList(call.item(0));
  const Items items = list.Loosen();
  const Dims given_sizes = call.size() > 2 ? KnownInts(call[2]) : Dims();
  const PartialShape shape = list.ElementShape(ShapeHint(call, 1));
  const auto zeros = [&](int64_t size) {
    if (!shape || shape->empty()) throw InvalidArgument("the shape of a list's elements is unknown");
    Dims dims = *shape;
    dims[0] = size;
    return Full(call.emitter, Type(call.node.Element("element_dtype"), dims), 0);
  };
  Tensors parts;
  Dims sizes;
  for (size_t i = 0; i < items.size(); ++i) {
    const bool is_unset = IsAbsent(items[i]);
    parts.push_back(is_unset ? zeros(i < given_sizes.size() ? given_sizes[i] : shape.value_or(Dims{0}).at(0))
                             : AsTensor(items[i]));
    sizes.push_back(parts.back().dim(0));
  }
  return {parts.empty() ? zeros(0) : Concatenate(parts, 0), Integers(call.emitter, kI64, sizes)};
}

Items SplitIntoList(const Call& call) {
  return {EmptyList(call, ShapeHint(call, 1)).With(SplitInto(call[0], 0, KnownShape(call[2]))).ToItem()};
}

// A TensorArray is a list in the state. Its ops pass a meaningless float along, which only puts them in order.
List ArrayOf(const Call& call) { return AsList(call.translator.Read(call.ResourceName(0))); }
bool Grows(const Call& call) { return call.ResourceName(0).ends_with('+'); }

Items NewArray(const Call& call) {
  const Resource handle{fmt::format("{} (an array){}", call.node.name, call.node.Bool("dynamic_size") ? "+" : "")};
  call.translator.Write(handle.name,
                        EmptyList(call, call.node.Shape("element_shape")).Resize(KnownInt(call[0])).ToItem());
  return {handle, Full(call.emitter, Type(kF32, {}), 0)};
}

Tensor StoreArray(const Call& call, const List& list) {
  call.translator.Write(call.ResourceName(0), list.ToItem());
  return call[call.size() - 1];
}

Items ReadArray(const Call& call) {
  CheckInside(call, ArrayOf(call), call[1]);
  return {call[1].rank() == 0 ? ArrayOf(call).Get(call[1], {})
                              : ArrayOf(call).Gather(call[1], call.node.Shape("element_shape"))};
}

const Items& OptionalItems(const Item& item) {
  const auto* optional = std::get_if<std::shared_ptr<const Optional>>(&item);
  if (optional == nullptr) throw InvalidArgument("expected an optional value");
  return (*optional)->items;
}

Item MakeOptional(Items items) { return std::make_shared<const Optional>(Optional{std::move(items)}); }
bool IsOptional(const Item& item) { return std::holds_alternative<std::shared_ptr<const Optional>>(item); }

// What was never set counts as zero.
Items AddEach(const Items& a, const Items& b) {
  if (a.size() != b.size()) throw InvalidArgument("cannot add lists of {} and {} elements", a.size(), b.size());
  Items sums;
  for (size_t i = 0; i < a.size(); ++i)
    sums.push_back(IsAbsent(a[i]) ? b[i] : IsAbsent(b[i]) ? a[i] : AddItems(a[i], b[i]));
  return sums;
}

Items ZerosLikeEach(Items items) {
  for (Item& item : items) item = IsAbsent(item) ? item : ZerosLike(item);
  return items;
}

// clang-format off
constexpr OpRow kOps[] = {
    {"EmptyTensorList",                         BoundedList},
    {"TensorArrayGatherV3 TensorArrayReadV3",   ReadArray},
    {"TensorArrayV3",                           NewArray, "handle flow"},
    {"TensorListConcat TensorListConcatV2",     ConcatenateItems, "tensor lengths"},
    {"TensorListElementShape",                  ElementShape},
    {"TensorListGather",                        GatherItems},
    {"TensorListGetItem",                       GetItem},
    {"TensorListPopBack",                       PopBack, "output_handle tensor"},
    {"TensorListPushBack",                      PushBack},
    {"TensorListScatter TensorListScatterV2",   ScatterIntoNew},
    {"TensorListSetItem",                       SetItem},
    {"TensorListSplit",                         SplitIntoList},
    {"OptionalGetValue",     [](const Call& call) { return OptionalItems(call.item(0)); }},
    {"TensorArraySizeV3",    [](const Call& call) { return ArrayOf(call).Length(); }},
    {"TensorListFromTensor", [](const Call& call) { return Items{List::OfRows(call[0]).ToItem()}; }},
    {"TensorListLength",     [](const Call& call) { return AsList(call.item(0)).Length(); }},
    {"TensorListStack",      [](const Call& call) { return AsList(call.item(0)).Stack(ShapeHint(call, 1)); }},
    {"OptionalFromValue OptionalNone",
     [](const Call& call) { return Items{MakeOptional(call.ItemsFrom(0))}; }},
    {"OptionalHasValue",
     [](const Call& call) { return Integer(call.emitter, kBool, !OptionalItems(call.item(0)).empty()); }},
    {"TensorArrayScatterV3",
     [](const Call& call) { return StoreArray(call, Scatter(call, ArrayOf(call), call[2], call[1])); }},
    {"TensorArrayWriteV3",
     [](const Call& call) { return StoreArray(call, Set(call, ArrayOf(call), call[1], call[2], Grows(call))); }},
    {"TensorListReserve",
     [](const Call& call) { return Items{EmptyList(call, ShapeHint(call, 0)).Resize(KnownInt(call[1])).ToItem()}; }},
    {"TensorListResize",
     [](const Call& call) { return Items{AsList(call.item(0)).Resize(KnownInt(call[1])).ToItem()}; }},
    {"TensorListScatterIntoExistingList",
     [](const Call& call) { return Items{Scatter(call, AsList(call.item(0)), call[1], call[2]).ToItem()}; }},
};
// clang-format on

}  // namespace

Item AddItems(const Item& a, const Item& b) {
  if (std::holds_alternative<Tensor>(a)) return AsTensor(a) + RequireDims(AsTensor(b), AsTensor(a).dims());
  if (IsOptional(a)) return MakeOptional(AddEach(OptionalItems(a), OptionalItems(b)));
  const List& first = AsList(a);
  const List& second = AsList(b);
  if (!first.is_packed() && !second.is_packed()) return first.With(AddEach(first.Loosen(), second.Loosen())).ToItem();
  const PartialShape shape = (first.is_packed() ? first : second).ElementShape();
  const int64_t capacity = std::max(first.Capacity(), second.Capacity());
  const Tensor rows = first.Pack(shape, capacity).rows + second.Pack(shape, capacity).rows;
  return first.With(List::Packed{rows, first.Length()}).ToItem();
}

Item ZerosLike(const Item& item) {
  if (std::holds_alternative<Tensor>(item)) return FullLike(AsTensor(item), 0);
  if (IsOptional(item)) return MakeOptional(ZerosLikeEach(OptionalItems(item)));
  const List& list = AsList(item);
  if (!list.is_packed()) return list.With(ZerosLikeEach(list.Loosen())).ToItem();
  return list.With(List::Packed{FullLike(list.Pack({}, list.Capacity()).rows, 0), list.Length()}).ToItem();
}

OpRows ListOps() { return kOps; }

}  // namespace berth::tensorflow

// Sorting. A comparator that orders by keys becomes argsorts of those keys; any other runs in a sorting network.
#include <ranges>

#include "base/error.h"
#include "compile/core/core_ops.h"
#include "compile/lower/lowering.h"

namespace berth {
namespace {

using enum OpKind;
using enum ElementType;

// Finds keys in a comparator of the form  k(a) < k(b) | (k(a) == k(b) & the same for the next key).
class KeyFinder {
 public:
  struct Key {
    const Value* value;  // In the comparator, as computed from the left-hand arguments.
    bool is_descending;
    bool is_total_order;
  };

  explicit KeyFinder(const Region& comparator) : comparator_(comparator) {}

  // Most significant first. Empty if the comparator is of another form.
  std::vector<Key> Find() {
    std::vector<Key> keys;
    const Value* rest = comparator_.results[0];
    while (const Op* either = ProducedBy(rest, kOr)) {
      const std::optional<Key> key = AsOrdering(either->operands[0]);
      const Op* both = ProducedBy(either->operands[1], kAnd);
      if (!key || both == nullptr || !IsTie(both->operands[0], *either->operands[0]->producer)) return {};
      keys.push_back(*key);
      rest = both->operands[1];
    }
    const std::optional<Key> last = AsOrdering(rest);
    if (!last) return {};
    keys.push_back(*last);
    return keys;
  }

 private:
  std::optional<Key> AsOrdering(const Value* value) {
    const Op* compare = ProducedBy(value, kCompare);
    if (compare == nullptr || IsComplex(compare->operands[0]->type.element())) return std::nullopt;
    const std::string& direction = compare->attributes.String("comparison_direction");
    if (direction != "LT" && direction != "GT") return std::nullopt;
    const bool is_total_order = compare->attributes.String("compare_type") == "TOTALORDER";
    const Value* a = compare->operands[0];
    const Value* b = compare->operands[1];
    if (Mirrors(a, b)) return Key{a, direction == "GT", is_total_order};
    if (Mirrors(b, a)) return Key{b, direction == "LT", is_total_order};
    return std::nullopt;
  }

  static bool IsTie(const Value* value, const Op& ordering) {
    const Op* compare = ProducedBy(value, kCompare);
    return compare != nullptr && compare->attributes.String("comparison_direction") == "EQ" &&
           compare->attributes.String("compare_type") == ordering.attributes.String("compare_type") &&
           compare->operands == ordering.operands;
  }

  // Whether `right` is to the right-hand arguments what `left` is to the left-hand ones.
  bool Mirrors(const Value* left, const Value* right) {
    const Values& arguments = comparator_.arguments;
    if (left->producer == nullptr) {
      return left->index % 2 == 0 && left->index + 1 < std::ssize(arguments) && left == arguments[left->index] &&
             right == arguments[left->index + 1];
    }
    if (const auto known = mirrors_.find(left); known != mirrors_.end() && known->second == right) return true;
    const Op& a = *left->producer;
    const Op* b = ProducedBy(right, a.kind);
    const auto mirrors = [&](const Value* x, const Value* y) { return Mirrors(x, y); };
    const bool is_mirror = b != nullptr && a.regions.empty() && left->index == right->index &&
                           left->type == right->type && a.attributes == b->attributes &&
                           std::ranges::equal(a.operands, b->operands, mirrors);
    if (is_mirror) mirrors_[left] = right;
    return is_mirror;
  }

  const Region& comparator_;
  absl::flat_hash_map<const Value*, const Value*> mirrors_;
};

Expr SortKey(Expr value, bool is_descending) {
  const Expr key = TotalOrderKey(value).Convert(BitWidth(value.element()) == 64 ? kU64 : kU32);
  return is_descending ? ~key : key;
}

// Stable sorts by each key from the least significant up leave the elements ordered by all of them.
Value* OrderByKeys(Lowering& lowering, const Region& comparator, const Values& rows,
                   const std::vector<KeyFinder::Key>& keys) {
  Builder& builder = lowering.builder();
  const Dims& dims = rows[0]->type.dims();
  Values arguments;
  for (Value* row : rows) arguments.insert(arguments.end(), {row, row});
  lowering.MapRegion(comparator, arguments);

  Value* order = nullptr;
  for (const KeyFinder::Key& key : std::views::reverse(keys)) {
    Expr value = lowering.Wrap(lowering.Lowered(key.value));
    if (value.type().rank() == 0) value = value.Like(builder.Broadcast(value, dims));
    if (IsFloat(value.element()) && !key.is_total_order) value = Select(Equal(value, 0), 0, value);
    Value* sort_key = SortKey(value, key.is_descending);
    if (order != nullptr) sort_key = TakeAlongLast(builder, sort_key, order);
    Value* step = builder.Argsort(sort_key, dims.back());
    order = order == nullptr ? step : TakeAlongLast(builder, order, step);
  }
  return order;
}

// A bitonic network in the form where every exchange puts the lesser element first. In each round position i meets
// position i ^ mask, and one whose partner is past the end stays, so the length need not be a power of two.
Value* OrderByNetwork(Lowering& lowering, const Region& comparator, const Values& rows) {
  Builder& builder = lowering.builder();
  const Dims& dims = rows[0]->type.dims();
  const int64_t length = dims.back();
  if (length > INT32_MAX) throw Unimplemented("cannot sort {} elements: the limit is 2^31 - 1", length);
  Dims masks;
  for (int64_t half = 1; half < length; half *= 2) {
    masks.push_back(2 * half - 1);
    for (int64_t distance = half / 2; distance > 0; distance /= 2) masks.push_back(distance);
  }
  Value* mask_table = builder.Constant(Literal::FromInts(kI32, {std::ssize(masks)}, masks));
  const Expr position = lowering.Wrap(builder.Iota(kI32, dims, std::ssize(dims) - 1));

  const auto precedes = [&](Value* left, Value* right) {
    Values arguments;
    for (Value* row : rows) {
      arguments.insert(arguments.end(), {TakeAlongLast(builder, row, left), TakeAlongLast(builder, row, right)});
    }
    return lowering.Wrap(lowering.MapRegion(comparator, arguments)[0]);
  };
  const auto has_more = [&](const Values& carried) { return Values{lowering.Wrap(carried[0]) < std::ssize(masks)}; };
  const auto exchange = [&](const Values& carried) {
    const Expr mine = lowering.Wrap(carried[1]);
    const Expr wanted = position ^ builder.Take(mask_table, carried[0], {});
    const Expr partner = Select(wanted < length, wanted, position);
    const Expr theirs = mine.Like(TakeAlongLast(builder, mine, partner));
    const Expr first = Select(position < partner, mine, theirs);
    const Expr second = Select(position < partner, theirs, mine);
    // Ties go by original position, which makes the sort stable.
    const Expr forward = precedes(first, second);
    const Expr backward = precedes(second, first);
    const Expr swaps = Select(Equal(forward, backward), second < first, backward);
    return Values{lowering.Wrap(carried[0]) + 1, Select(swaps, theirs, mine)};
  };
  return builder.While({builder.Integer(kI32, 0), position}, has_more, exchange)[1];
}

Value* Reordered(Builder& builder, Value* row, Value* order) {
  const Dims& dims = row->type.dims();
  const bool holds_positions = row == builder.Iota(kI32, dims, std::ssize(dims) - 1);
  return holds_positions ? order : TakeAlongLast(builder, row, order);
}

}  // namespace

Values LowerSort(Lowering& lowering, const Op& op, const Values& operands) {
  Builder& builder = lowering.builder();
  const Type& type = operands[0]->type;
  const int64_t dimension = op.attributes.Int("dimension");
  if (type.element_count() == 0 || type.dim(dimension) == 1) return operands;

  Dims exchange = Sequence(type.rank());
  std::swap(exchange[dimension], exchange.back());
  Values rows;
  for (Value* operand : operands) rows.push_back(builder.Transpose(operand, exchange));

  const Region& comparator = op.regions[0];
  std::vector<KeyFinder::Key> keys;
  if (IsElementwise(lowering.module(), comparator)) keys = KeyFinder(comparator).Find();
  Value* order =
      keys.empty() ? OrderByNetwork(lowering, comparator, rows) : OrderByKeys(lowering, comparator, rows, keys);
  for (Value*& row : rows) row = builder.Transpose(Reordered(builder, row, order), exchange);
  return rows;
}

Values TopK(Builder& builder, Value* value, int64_t count, bool takes_largest) {
  if (value->type.rank() == 0 || count < 0 || count > value->type.dims().back()) {
    throw InvalidArgument("cannot take the top {} along the last dimension of {}", count, value->type);
  }
  Value* order = builder.Argsort(SortKey(Expr(builder, value), takes_largest), count);
  return {TakeAlongLast(builder, value, order), order};
}

}  // namespace berth

#include "import/tensorflow/translate/control_flow.h"

#include <algorithm>

#include "import/tensorflow/translate/counters.h"
#include "import/tensorflow/translate/list.h"

namespace berth::tensorflow {
namespace {

using State = Translator::State;

// A list whose bound needs more room than this is not given the room in advance.
constexpr int64_t kMaxReservedBytes = int64_t{1} << 30;
// A round costs more to unroll the more came before it, if the program has to run to say whether it happens.
constexpr int kMaxComputedRounds = 256;
// Constants up to this size are worked out in each round, so that the next need not go back to the first.
constexpr int64_t kMaxSettledElements = 16;

NotStatic Differs() {
  return {Unimplemented("a value has different shapes in different rounds of a loop, or in different branches")
              .WithAdvice("Give it one shape throughout.")};
}

// How one item crosses the edge of a region, given all the values that it has been seen to have. While those are the
// same it stays outside. Otherwise the tensors that it consists of are passed.
class Carry {
 public:
  explicit Carry(Item first) : first_(std::move(first)) {}

  // Returns whether `other` changes how the item is passed.
  bool Admit(const Item& other) {
    if (!type_ && IsSame(first_, other)) return false;
    if (first_.index() != other.index()) throw Differs();
    if (std::holds_alternative<std::shared_ptr<const List>>(other)) return AdmitList(AsList(first_), AsList(other));
    const auto* tensor = std::get_if<Tensor>(&other);
    if (tensor == nullptr || tensor->type() != AsTensor(first_).type()) throw Differs();
    return !std::exchange(type_, tensor->type());
  }

  const Item& first() const { return first_; }

  void Flatten(const Item& item, Tensors& tensors) const {
    if (!type_) return;
    if (std::holds_alternative<Tensor>(item)) return tensors.push_back(AsTensor(item));
    const List::Packed list = AsList(item).Pack(ElementShape(), type_->dim(0));
    tensors.push_back(list.rows);
    if (length_varies_) tensors.push_back(list.length);
  }

  Item Rebuild(Tensors::const_iterator& next) const {
    if (!type_) return first_;
    const Tensor tensor = *next++;
    if (std::holds_alternative<Tensor>(first_)) return tensor;
    const List& list = AsList(first_);
    return list.With(List::Packed{tensor, length_varies_ ? *next++ : list.Length(), repeated_}).ToItem();
  }

 private:
  Dims ElementShape() const { return {type_->dims().begin() + 1, type_->dims().end()}; }

  // Of the two lists, one that is empty agrees with whatever the other repeats.
  static std::optional<Tensor> RepeatedInBoth(const List& a, const List& b) {
    const std::optional<Item> in_a = a.Repeated();
    const std::optional<Item> in_b = b.Repeated();
    if (!in_a || !in_b || (IsAbsent(*in_a) && IsAbsent(*in_b))) return std::nullopt;
    if (IsAbsent(*in_a) || IsAbsent(*in_b)) return AsTensor(IsAbsent(*in_a) ? *in_b : *in_a);
    return IsSame(*in_a, *in_b) ? std::optional(AsTensor(*in_a)) : std::nullopt;
  }

  bool AdmitList(const List& first, const List& other) {
    const PartialShape shape = first.ElementShape(type_ ? ElementShape() : other.ElementShape());
    if (!first.traits().element || !shape || Contains(*shape, kUnknownDim) || other.ElementShape(shape) != shape) {
      throw Differs();
    }
    const bool length_varies = length_varies_ || !IsSame(first.Length(), other.Length());
    int64_t capacity = type_ ? type_->dim(0) : first.Capacity();
    if (other.Capacity() > capacity) capacity = std::max(other.Capacity(), first.traits().max_length);
    const Type type(*first.traits().element, Concatenated({capacity}, *shape));
    if (capacity > other.Capacity() && capacity > first.Capacity() && type.byte_size() > kMaxReservedBytes) {
      throw Differs();
    }
    std::optional<Tensor> repeated = RepeatedInBoth(first, other);
    if (type_ && repeated && !(repeated_ && IsSame(*repeated, *repeated_))) repeated.reset();

    const bool changes =
        type_ != type || length_varies != length_varies_ || repeated.has_value() != repeated_.has_value();
    type_ = type;
    length_varies_ = length_varies;
    repeated_ = repeated;
    return changes;
  }

  Item first_;
  std::optional<Type> type_;  // Of the tensor, or of the list's rows. None while the item stays outside.
  bool length_varies_ = false;
  std::optional<Tensor> repeated_;
};

// What a region takes or gives: items, and the state.
struct Bundle {
  Items items;
  State state;
};

class Carries {
 public:
  Carries(Translator& translator, const Bundle& first) : translator_(translator) {
    for (const Item& item : first.items) items_.emplace_back(item);
    for (const auto& [name, item] : first.state) state_.emplace(name, item);
  }

  bool Admit(const Bundle& other) {
    if (other.items.size() != items_.size()) {
      throw InvalidArgument("expected {} results, got {}", items_.size(), other.items.size());
    }
    bool changes = false;
    for (size_t i = 0; i < items_.size(); ++i) changes |= items_[i].Admit(other.items[i]);
    for (const auto& [name, item] : other.state) {
      if (!state_.contains(name)) state_.emplace(name, translator_.Initial(name));
    }
    for (auto& [name, carry] : state_) changes |= carry.Admit(ValueIn(other, name));
    return changes;
  }

  Tensors Flatten(const Bundle& bundle) const {
    Tensors tensors;
    for (size_t i = 0; i < items_.size(); ++i) items_[i].Flatten(bundle.items[i], tensors);
    for (const auto& [name, carry] : state_) carry.Flatten(ValueIn(bundle, name), tensors);
    return tensors;
  }

  // Also makes the rebuilt state the translator's.
  Items Rebuild(const Tensors& tensors) const {
    Items items;
    auto next = tensors.begin();
    for (const Carry& carry : items_) items.push_back(carry.Rebuild(next));
    translator_.state().clear();
    for (const auto& [name, carry] : state_) translator_.Write(name, carry.Rebuild(next));
    return items;
  }

 private:
  Item ValueIn(const Bundle& bundle, const std::string& name) const {
    const auto written = bundle.state.find(name);
    return written == bundle.state.end() ? translator_.Initial(name) : written->second;
  }

  Translator& translator_;
  std::vector<Carry> items_;
  std::map<std::string, Carry> state_;
};

std::vector<Type> TypesOf(const Tensors& tensors) { return berth::TypesOf(ValuesOf(tensors)); }

Tensor Test(LoopPart condition, const Items& carried) {
  const Items results = condition(carried);
  if (results.size() != 1) throw InvalidArgument("a loop's condition must have one result, got {}", results.size());
  return Truth(AsTensor(results[0]));
}

// The last two things that `round` carries are its own number, and whether another follows. If the counters tell how
// many rounds there are, the loop counts to that, which is the form that the compiler knows; and a selection whose
// condition is then always true, as with the check of a list's index, is left out.
Region TestOfRounds(const Tensors& operands, Region& round) {
  Emitter& emitter = operands.back().emitter();
  const Counters counters(operands, round);
  const std::optional<int64_t> last =
      IsConstant(operands.back()) ? counters.FirstFalse({emitter, round.results.back()}) : std::nullopt;
  const bool is_counted = last && last < Counters::kNever;
  for (Value*& result : round.results) {
    while (is_counted && IsMadeBy({emitter, result}, OpKind::kSelect) &&
           counters.FirstFalse({emitter, result->producer->operands[0]}) > last) {
      result = result->producer->operands[1];
    }
  }
  return emitter.BuildRegion(TypesOf(operands), [&](const Tensors& arguments) {
    return Tensors{is_counted ? arguments.end()[-2] < *last + 1 : arguments.back()};
  });
}

// Starts by supposing that the body changes nothing, and translates it again until that is true of all that stays
// outside. The condition is tested at the end of the body, where it too can have effects, and its answer is carried.
Items EmitLoop(Translator& translator, const Bundle& first, Tensor starts, LoopPart condition, LoopPart body) {
  Emitter& emitter = translator.emitter();
  Carries carries(translator, first);
  while (true) {
    Tensors operands = carries.Flatten(first);
    operands.insert(operands.end(), {Integer(emitter, ElementType::kI32, 0), starts});
    const std::vector<Type> types = TypesOf(operands);
    bool is_settled = false;
    Region round = emitter.BuildRegion(types, [&](const Tensors& arguments) {
      const Items next = body(carries.Rebuild(arguments));
      const Tensor goes_on = Test(condition, next);
      const Bundle last{next, translator.state()};
      is_settled = !carries.Admit(last);
      Tensors results = is_settled ? carries.Flatten(last) : Tensors();
      results.insert(results.end(), {arguments.end()[-2] + 1, goes_on});
      return results;
    });
    if (!is_settled) continue;
    Region test = TestOfRounds(operands, round);
    return carries.Rebuild(emitter.Emit(OpKind::kWhile, operands, types, {}, {std::move(test), std::move(round)}));
  }
}

Items Unroll(Items carried, Tensor goes_on, LoopPart condition, LoopPart body) {
  for (int computed_rounds = 0; KnownInt(goes_on) != 0; goes_on = Test(condition, carried)) {
    if (!IsConstant(goes_on) && ++computed_rounds > kMaxComputedRounds) {
      throw ResourceExhausted("a loop changes shapes as it goes, and its data keep it going for more than {} rounds",
                              kMaxComputedRounds)
          .WithAdvice("Give what the loop carries one shape throughout, and its tf.TensorArrays a fixed size.");
    }
    carried = body(carried);
    for (const Item& item : carried) {
      const auto* tensor = std::get_if<Tensor>(&item);
      if (tensor != nullptr && IsConstant(*tensor) && tensor->count() <= kMaxSettledElements) {
        tensor->emitter().Known(*tensor);
      }
    }
  }
  return carried;
}

Items EmitBranches(Translator& translator, Tensor index, int64_t count, absl::FunctionRef<Items(int64_t)> branch) {
  Emitter& emitter = translator.emitter();
  const State before = translator.state();
  std::vector<Region> regions(count);
  std::vector<Bundle> outcomes;
  for (int64_t i = 0; i < count; ++i) {
    translator.state() = before;
    emitter.Inside(regions[i], [&] { outcomes.push_back({branch(i), translator.state()}); });
  }
  Carries carries(translator, outcomes.front());
  for (int64_t i = 1; i < count; ++i) carries.Admit(outcomes[i]);
  for (int64_t i = 0; i < count; ++i) {
    emitter.Inside(regions[i], [&] { regions[i].results = ValuesOf(carries.Flatten(outcomes[i])); });
  }
  const std::vector<Type> types = berth::TypesOf(regions.front().results);
  return carries.Rebuild(emitter.Emit(OpKind::kCase, {index}, types, {}, std::move(regions)));
}

}  // namespace

Tensor Truth(Tensor x) {
  return x.rank() == 0 ? Convert(x, ElementType::kBool) : Integer(x.emitter(), ElementType::kBool, x.count() > 0);
}

Items Loop(Translator& translator, const Items& initial, LoopPart condition, LoopPart body) {
  const Tensor starts = Test(condition, initial);
  if (IsConstant(starts) && KnownInt(starts) == 0) return initial;
  const Bundle first{initial, translator.state()};
  try {
    return EmitLoop(translator, first, starts, condition, body);
  } catch (const NotStatic&) {
    translator.state() = first.state;
    return Unroll(initial, starts, condition, body);
  }
}

Items Branch(Translator& translator, Tensor index, int64_t count, absl::FunctionRef<Items(int64_t)> branch) {
  if (count == 0) throw InvalidArgument("there is no branch");
  if (!IsConstant(index)) {
    const State before = translator.state();
    try {
      return EmitBranches(translator, index, count, branch);
    } catch (const NotStatic&) {
      translator.state() = before;
    } catch (const Error& error) {
      // A branch need not be valid for shapes with which it is never taken.
      if (error.code() != ErrorCode::kInvalidArgument) throw;
      translator.state() = before;
    }
  }
  return branch(static_cast<int64_t>(std::min<uint64_t>(KnownInt(index), count - 1)));
}

}  // namespace berth::tensorflow

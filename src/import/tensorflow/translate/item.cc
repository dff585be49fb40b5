#include "import/tensorflow/translate/item.h"

#include <algorithm>
#include <array>

#include "import/tensorflow/translate/emitter.h"
#include "import/tensorflow/translate/list.h"

namespace berth::tensorflow {
namespace {

// Enough for a counter or a shape, which are what it matters to keep constant.
constexpr int64_t kMaxComparedElements = 16;

Error WrongKind(std::string_view wanted, const Item& item) {
  if (std::holds_alternative<Strings>(item)) {
    return Unimplemented("tensors of strings are not supported here")
        .WithAdvice("Export the part of the model that works on numbers.");
  }
  constexpr std::array kKinds = {"nothing", "a tensor", "strings", "a resource", "a list", "an optional value"};
  return InvalidArgument("expected {}, got {}", wanted, kKinds.at(item.index()));
}

bool AreAlike(Absent /*a*/, Absent /*b*/) { return true; }
bool AreAlike(const Resource& a, const Resource& b) { return a == b; }

bool AreAlike(Tensor a, Tensor b) {
  if (a.value() == b.value()) return true;
  if (!IsConstant(a) || !IsConstant(b) || a.type() != b.type() || a.count() > kMaxComparedElements) return false;
  return a.emitter().Known(a) == b.emitter().Known(b);
}

bool AreAlike(const Strings& a, const Strings& b) {
  if (a.spelled || b.spelled) return a.spelled && b.spelled && AreAlike(*a.spelled, *b.spelled);
  return a.dims == b.dims && a.values == b.values;
}

bool AreAlike(const std::shared_ptr<const List>& a, const std::shared_ptr<const List>& b) {
  return a == b || a->IsSameAs(*b);
}

bool AreAlike(const std::shared_ptr<const Optional>& a, const std::shared_ptr<const Optional>& b) {
  return std::ranges::equal(a->items, b->items, IsSame);
}

}  // namespace

Tensor AsTensor(const Item& item) {
  if (const auto* tensor = std::get_if<Tensor>(&item)) return *tensor;
  throw WrongKind("a tensor", item);
}

const List& AsList(const Item& item) {
  if (const auto* list = std::get_if<std::shared_ptr<const List>>(&item)) return **list;
  throw WrongKind("a list", item);
}

bool IsSame(const Item& a, const Item& b) {
  const auto is_like_b = [&]<typename Kind>(const Kind& first) { return AreAlike(first, std::get<Kind>(b)); };
  return a.index() == b.index() && std::visit(is_like_b, a);
}

}  // namespace berth::tensorflow

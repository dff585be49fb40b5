#include "ir/attribute.h"

#include <algorithm>

#include "base/error.h"

namespace berth {

Attributes::Attributes() = default;

Attributes::Attributes(std::initializer_list<NamedAttribute> entries) {
  entries_.reserve(entries.size());
  for (const NamedAttribute& entry : entries) Set(entry.name, entry.value);
}

const Attribute* Attributes::Find(std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &NamedAttribute::name);
  return entry == entries_.end() ? nullptr : &entry->value;
}

void Attributes::Set(std::string_view name, Attribute value) {
  const auto place = std::ranges::lower_bound(entries_, name, std::less<>(), &NamedAttribute::name);
  if (place != entries_.end() && place->name == name) {
    place->value = std::move(value);
  } else {
    entries_.insert(place, {std::string(name), std::move(value)});
  }
}

void Attributes::Erase(std::string_view name) {
  std::erase_if(entries_, [&](const NamedAttribute& entry) { return entry.name == name; });
}

template <typename T>
const T& Attributes::Get(std::string_view name, std::string_view kind) const {
  const Attribute* attribute = Find(name);
  if (attribute == nullptr) throw InvalidArgument("the attribute '{}' is missing", name);
  const T* value = attribute->As<T>();
  if (value == nullptr) throw InvalidArgument("the attribute '{}' must be {}", name, kind);
  return *value;
}

bool Attributes::Bool(std::string_view name) const { return Get<bool>(name, "true or false"); }
int64_t Attributes::Int(std::string_view name) const { return Get<int64_t>(name, "an integer"); }
double Attributes::Float(std::string_view name) const { return Get<double>(name, "a float"); }
const std::string& Attributes::String(std::string_view name) const { return Get<std::string>(name, "a string"); }
const Dims& Attributes::Ints(std::string_view name) const { return Get<Dims>(name, "a list of integers"); }
const Literal& Attributes::Tensor(std::string_view name) const { return Get<Literal>(name, "a tensor"); }
const Attributes& Attributes::Dictionary(std::string_view name) const { return Get<Attributes>(name, "a dictionary"); }

bool Attributes::operator==(const Attributes& other) const { return entries_ == other.entries_; }

bool Attribute::operator==(const Attribute& other) const { return value_ == other.value_; }

}  // namespace berth

// The values that are known about an op before the program runs.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "ir/literal.h"
#include "ir/type.h"

namespace berth {

class Attribute;
struct NamedAttribute;

// A dictionary. Its entries are sorted by name, so equal dictionaries compare equal.
class Attributes {
 public:
  Attributes();
  Attributes(std::initializer_list<NamedAttribute> entries);

  const Attribute* Find(std::string_view name) const;
  void Set(std::string_view name, Attribute value);
  void Erase(std::string_view name);

  // Each throws an error that names the attribute if it is missing or of another kind.
  bool Bool(std::string_view name) const;
  int64_t Int(std::string_view name) const;
  double Float(std::string_view name) const;
  const std::string& String(std::string_view name) const;
  const Dims& Ints(std::string_view name) const;
  const Literal& Tensor(std::string_view name) const;
  const Attributes& Dictionary(std::string_view name) const;

  const std::vector<NamedAttribute>& entries() const { return entries_; }
  bool operator==(const Attributes& other) const;

 private:
  template <typename T>
  const T& Get(std::string_view name, std::string_view kind) const;

  std::vector<NamedAttribute> entries_;
};

// Enumerators and symbol names are strings; a unit attribute is `true`.
class Attribute {
 public:
  using List = std::vector<Attribute>;
  using Variant = std::variant<bool, int64_t, double, std::string, Dims, Literal, Type, List, Attributes>;

  Attribute() = default;
  // Implicit, so that a dictionary can be written as {{"dimension", 0}, {"is_stable", true}}.
  template <typename T>
    requires(!std::is_same_v<std::remove_cvref_t<T>, Attribute> && std::is_constructible_v<Variant, T>)
  Attribute(T&& value) : value_(std::forward<T>(value)) {}  // NOLINT(*-explicit-*,*-forwarding-reference-overload)

  // Null if the attribute is of another kind.
  template <typename T>
  const T* As() const {
    return std::get_if<T>(&value_);
  }
  const Variant& variant() const { return value_; }

  bool operator==(const Attribute& other) const;

 private:
  Variant value_;
};

struct NamedAttribute {
  std::string name;
  Attribute value;

  bool operator==(const NamedAttribute&) const = default;
};

}  // namespace berth

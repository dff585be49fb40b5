// The shapes that recur throughout PJRT's C interface, at version 0.115.
//
// Every PJRT function takes a pointer to one struct, which holds its inputs and receives its outputs, and returns an
// error or null. A struct that only one function uses is declared beside that function. Later versions only append
// fields, so a declaration may stop at the last field that Berth uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <string_view>

namespace berth::pjrt {

inline constexpr int kMajorVersion = 0;
inline constexpr int kMinorVersion = 115;

struct Header {
  size_t struct_size = 0;  // Up to the end of the last field, without the padding after it.
  void* extensions = nullptr;
};

// A pointer followed by a count. Unlike std::span, its layout is guaranteed.
template <typename T>
struct Array {
  const T* data = nullptr;
  size_t size = 0;

  std::span<const T> span() const { return {data, size}; }
};
using Text = Array<char>;

template <typename Container>
auto ArrayOf(const Container& container) {
  return Array<typename Container::value_type>{std::data(container), std::size(container)};
}
inline std::string_view ToStringView(Text text) { return {text.data, text.size}; }

// The arguments of a function that acts on one object.
template <typename Object>
struct Action {
  Header header;
  Object* object;
};

// The arguments of a function that asks an object for one thing.
template <typename Object, typename Answer>
struct Query {
  Header header;
  Object* object;
  Answer answer;
};

// The caller frees an answer of this kind by passing `owner` to `release`.
template <typename T>
struct Loan {
  T value;
  void* owner = nullptr;
  // Most answers live as long as the object that gave them, which leaves nothing to free.
  void (*release)(void* owner) = [](void* /*owner*/) {};
};

// An entry in a list of attributes. Berth gives only lists of integers.
struct NamedValue {
  static constexpr int kIntegerList = 2;

  Header header = {.struct_size = sizeof(NamedValue)};
  Text name;
  int kind = kIntegerList;
  Array<int64_t> integers;
};

}  // namespace berth::pjrt

// How failures cross the C boundary.
#pragma once

#include <berth/berth.h>

#include <span>
#include <string_view>

#include "base/error.h"

struct berth_error {
  berth_code code;
  berth::Error error;
};

namespace berth::c {

berth_error ToC(const Error& error);
// The exception being handled, for the caller to destroy. Call it inside `catch (...)`.
berth_error* CaughtError() noexcept;

// Runs the body of a function that can fail. It may throw a berth_error as well as anything else.
template <typename Body>
berth_error* Guard(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (...) {
    return CaughtError();
  }
}

[[noreturn]] void ThrowNullArgument(std::string_view name);

// `name` is the parameter's, as berth.h has it.
template <typename T>
T& Required(T* pointer, std::string_view name) {
  if (pointer == nullptr) ThrowNullArgument(name);
  return *pointer;
}

inline std::string_view RequiredText(const char* text, std::string_view name) { return &Required(text, name); }

// An empty array may be null.
template <typename T>
std::span<T> RequiredArray(T* array, size_t count, std::string_view name) {
  if (array == nullptr && count != 0) ThrowNullArgument(name);
  return {array, count};
}

}  // namespace berth::c

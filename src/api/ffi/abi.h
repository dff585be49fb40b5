// XLA's foreign function interface, at version 0.3: what a handler is passed. The structs that only one service uses
// are declared beside that service.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/event.h"

namespace berth::ffi {

struct Header {
  size_t struct_size = 0;
  void* extensions = nullptr;
};

// Handlers hold failures and futures only by pointer, so these two are Berth's to define.
struct Failure {
  std::string message;
  int code;
};
using Future = Event;

struct Array {
  Header header = {.struct_size = sizeof(Array)};
  int type_number = 0;
  void* data = nullptr;
  int64_t rank = 0;
  const int64_t* dims = nullptr;
};

struct ArrayList {
  static constexpr int kArrayKind = 1;

  Header header = {.struct_size = sizeof(ArrayList)};
  int64_t size = 0;
  const int* kinds = nullptr;
  const Array* const* arrays = nullptr;
};

struct Text {
  const char* data;
  size_t size;
};

struct Number {
  int type_number;
  const void* value;
};

struct Numbers {
  int type_number;
  size_t size;
  const void* values;
};

// Sorted by name.
struct Dictionary {
  // NOLINTNEXTLINE(performance-enum-size)
  enum Kind : int { kNumbers = 1, kDictionary = 2, kNumber = 3, kText = 4 };

  Header header = {.struct_size = sizeof(Dictionary)};
  int64_t size = 0;
  const Kind* kinds = nullptr;
  const Text* const* names = nullptr;
  const void* const* values = nullptr;
};

struct Services;

struct CallFrame {
  static constexpr int kExecuteStage = 3;

  // Handlers insist on this very size, which leaves out the last field.
  Header header = {.struct_size = sizeof(CallFrame) - sizeof(Future*)};
  const Services* services = nullptr;
  void* context = nullptr;
  int stage = kExecuteStage;
  ArrayList operands;
  ArrayList results;
  Dictionary attributes;
  Future* future = nullptr;  // Set by a handler that goes on working after it returns.
};

// Returns null if it succeeds.
using Handler = Failure*(CallFrame* frame);

}  // namespace berth::ffi

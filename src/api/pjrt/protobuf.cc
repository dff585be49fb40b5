#include "api/pjrt/protobuf.h"

#include <algorithm>

#include "base/error.h"

namespace berth::pjrt {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kLengthPrefixed = 2, kFixed32 = 5 };

std::string_view TakeBytes(std::string_view& message, uint64_t count) {
  if (count > message.size()) throw InvalidArgument("the compile options end in the middle of a field");
  const std::string_view bytes = message.substr(0, count);
  message.remove_prefix(count);
  return bytes;
}

}  // namespace

uint64_t TakeVarint(std::string_view& message) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(TakeBytes(message, 1).front());
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  throw InvalidArgument("the compile options hold a number of more than 64 bits");
}

std::string_view TakeValue(std::string_view& message, uint64_t wire_type) {
  if (wire_type == kLengthPrefixed) return TakeBytes(message, TakeVarint(message));
  if (wire_type == kFixed64) return TakeBytes(message, 8);
  if (wire_type == kFixed32) return TakeBytes(message, 4);
  if (wire_type != kVarint) throw InvalidArgument("the compile options hold a field of wire type {}", wire_type);
  const std::string_view start = message;
  TakeVarint(message);
  return start.substr(0, start.size() - message.size());
}

std::string_view FindField(std::string_view message, int field) {
  const std::vector<std::string_view> values = FindFields(message, field);
  return values.empty() ? std::string_view() : values.front();
}

std::optional<int64_t> FindNumber(std::string_view message, int field) {
  std::string_view value = FindField(message, field);
  if (value.empty()) return std::nullopt;
  return static_cast<int64_t>(TakeVarint(value));
}

std::vector<std::string_view> FindFields(std::string_view message, int field) {
  std::vector<std::string_view> values;
  while (!message.empty()) {
    const uint64_t tag = TakeVarint(message);
    const std::string_view value = TakeValue(message, tag % 8);
    if (tag / 8 == field) values.push_back(value);
  }
  return values;
}

std::vector<int64_t> FindNumbers(std::string_view message, int field) {
  std::vector<int64_t> numbers;
  for (std::string_view value : FindFields(message, field)) {
    while (!value.empty()) numbers.push_back(static_cast<int64_t>(TakeVarint(value)));
  }
  return numbers;
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string NumberField(int field, uint64_t value) { return Varint(field * 8 + kVarint) + Varint(value); }

std::string NumbersField(int field, std::span<const int64_t> values) {
  std::string packed;
  for (const int64_t value : values) packed += Varint(value);
  return BytesField(field, packed);
}

std::string BytesField(int field, const std::string& bytes) {
  return Varint(field * 8 + kLengthPrefixed) + Varint(bytes.size()) + bytes;
}

std::string TextField(int field, std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return static_cast<uint8_t>(c) >= 0x80; }, '?');
  return BytesField(field, text);
}

}  // namespace berth::pjrt

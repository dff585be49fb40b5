#include "base/protobuf.h"

#include <algorithm>

#include "base/error.h"

namespace berth::protobuf {
namespace {

[[noreturn]] void ThrowMalformed(std::string_view fault) { throw DataLoss("a protobuf message {}", fault); }

std::string_view TakeBytes(std::string_view& message, uint64_t count) {
  if (count > message.size()) ThrowMalformed("ends in the middle of a field");
  const std::string_view bytes = message.substr(0, count);
  message.remove_prefix(count);
  return bytes;
}

std::string_view TakeValue(std::string_view& message, uint64_t wire_type) {
  if (wire_type == kLengthPrefixed) return TakeBytes(message, TakeVarint(message));
  if (wire_type == kFixed64) return TakeBytes(message, 8);
  if (wire_type == kFixed32) return TakeBytes(message, 4);
  if (wire_type != kVarint) ThrowMalformed("holds a field of an unknown wire type");
  const std::string_view start = message;
  TakeVarint(message);
  return start.substr(0, start.size() - message.size());
}

std::string Tag(int field, WireType wire_type) { return Varint(field * 8 + wire_type); }

template <typename Number>
std::string BytesOf(Number value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

}  // namespace

int64_t Field::AsNumber() const {
  std::string_view rest = bytes;
  return static_cast<int64_t>(TakeVarint(rest));
}

uint64_t TakeVarint(std::string_view& message) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(TakeBytes(message, 1).front());
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  ThrowMalformed("holds a number of more than 64 bits");
}

Field TakeField(std::string_view& message) {
  const uint64_t tag = TakeVarint(message);
  return {tag / 8, static_cast<WireType>(tag % 8), TakeValue(message, tag % 8)};
}

std::string_view FindField(std::string_view message, int field) {
  while (!message.empty()) {
    if (const Field next = TakeField(message); next.number == field) return next.bytes;
  }
  return {};
}

std::vector<std::string_view> FindFields(std::string_view message, int field) {
  std::vector<std::string_view> values;
  while (!message.empty()) {
    if (const Field next = TakeField(message); next.number == field) values.push_back(next.bytes);
  }
  return values;
}

std::optional<int64_t> FindNumber(std::string_view message, int field) {
  std::string_view value = FindField(message, field);
  if (value.empty()) return std::nullopt;
  return static_cast<int64_t>(TakeVarint(value));
}

std::vector<int64_t> FindNumbers(std::string_view message, int field) {
  std::vector<int64_t> numbers;
  for (std::string_view packed : FindFields(message, field)) {
    while (!packed.empty()) numbers.push_back(static_cast<int64_t>(TakeVarint(packed)));
  }
  return numbers;
}

std::string Varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string NumberField(int field, uint64_t value) { return Tag(field, kVarint) + Varint(value); }
std::string FloatField(int field, float value) { return Tag(field, kFixed32) + BytesOf(value); }
std::string DoubleField(int field, double value) { return Tag(field, kFixed64) + BytesOf(value); }

std::string NumbersField(int field, std::span<const int64_t> values) {
  std::string packed;
  for (const int64_t value : values) packed += Varint(value);
  return BytesField(field, packed);
}

std::string BytesField(int field, std::string_view bytes) {
  return (Tag(field, kLengthPrefixed) + Varint(bytes.size())).append(bytes);
}

std::string TextField(int field, std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return static_cast<uint8_t>(c) >= 0x80; }, '?');
  return BytesField(field, text);
}

}  // namespace berth::protobuf

// Protobuf's wire format. A message is read where it lies, one field at a time, so what nobody asks for costs nothing.
// Berth shares processes with other copies of the protobuf library, and this way it cannot clash with them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth::protobuf {

enum WireType { kVarint = 0, kFixed64 = 1, kLengthPrefixed = 2, kFixed32 = 5 };

struct Field {
  uint64_t number;
  WireType wire_type;
  std::string_view bytes;  // The value, without its tag or length.

  int64_t AsNumber() const;
};

// Every function that reads throws if the message is malformed. These two take their result off its front.
uint64_t TakeVarint(std::string_view& message);
Field TakeField(std::string_view& message);

// The bytes of the first field with this number; none if it is absent.
std::string_view FindField(std::string_view message, int field);
// Likewise of every such field.
std::vector<std::string_view> FindFields(std::string_view message, int field);
// Also reads the first number of a packed list.
std::optional<int64_t> FindNumber(std::string_view message, int field);
// A list of varints, packed or not.
std::vector<int64_t> FindNumbers(std::string_view message, int field);

std::string Varint(uint64_t value);
std::string NumberField(int field, uint64_t value);
std::string NumbersField(int field, std::span<const int64_t> values);
std::string FloatField(int field, float value);
std::string DoubleField(int field, double value);
std::string BytesField(int field, std::string_view bytes);
// Keeps only ASCII: readers reject a whole message for one string that is not UTF-8, which a file's name need not be.
std::string TextField(int field, std::string text);

}  // namespace berth::protobuf

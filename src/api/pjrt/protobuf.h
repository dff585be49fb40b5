// Protobuf's wire format, for the few messages that pass through PJRT. Only compile options are ever read.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berth::pjrt {

// Each takes its result off the front of `message`, and throws if the message is malformed.
uint64_t TakeVarint(std::string_view& message);
std::string_view TakeValue(std::string_view& message, uint64_t wire_type);

// The bytes of the first field with this number; none if it is absent.
std::string_view FindField(std::string_view message, int field);
// Also reads the first number of a packed list.
std::optional<int64_t> FindNumber(std::string_view message, int field);
// Of every field with this number.
std::vector<std::string_view> FindFields(std::string_view message, int field);
// The numbers of a repeated field, packed or not.
std::vector<int64_t> FindNumbers(std::string_view message, int field);

std::string Varint(uint64_t value);
std::string NumberField(int field, uint64_t value);
std::string NumbersField(int field, std::span<const int64_t> values);
std::string BytesField(int field, const std::string& bytes);
// Keeps only ASCII: readers reject a whole message for one string that is not UTF-8, which a file's name need not be.
std::string TextField(int field, std::string text);

}  // namespace berth::pjrt

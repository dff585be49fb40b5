// Reads the primitives of MLIR bytecode.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/error.h"

namespace berth::bytecode {

// "the bytecode is damaged: `problem`".
Error Damaged(std::string_view problem);
[[noreturn]] void ThrowBadIndex(std::string_view what, uint64_t index, size_t size);

// The entry of a table that the file refers to.
template <typename Table>
auto& EntryAt(Table& table, uint64_t index, std::string_view what) {
  if (index >= table.size()) ThrowBadIndex(what, index, table.size());
  return table[index];
}

// A cursor over part of a file. It throws rather than read past its end.
class ByteReader {
 public:
  struct Flagged {
    uint64_t value;
    bool flag;
  };

  ByteReader() = default;
  explicit ByteReader(std::span<const std::byte> bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool AtEnd() const { return next_ == end_; }
  size_t remaining() const { return end_ - next_; }

  uint8_t Byte() { return static_cast<uint8_t>(Bytes(1)[0]); }
  std::span<const std::byte> Bytes(uint64_t count) {
    if (count > remaining()) ThrowTruncated();
    return {std::exchange(next_, next_ + count), count};
  }
  std::string_view Text(uint64_t count) { return {reinterpret_cast<const char*>(Bytes(count).data()), count}; }
  // Bytes that follow their count.
  std::span<const std::byte> Blob() { return Bytes(VarInt()); }

  // The number of zeros at the low end of the first byte is the number of bytes that follow it.
  uint64_t VarInt() {
    const uint8_t first = Byte();
    return (first & 1) != 0 ? first >> 1 : LongVarInt(first);
  }
  int64_t SignedVarInt();
  // A number whose lowest bit is a flag.
  Flagged FlaggedVarInt() {
    const uint64_t both = VarInt();
    return {both >> 1, (both & 1) != 0};
  }
  // The length of a list whose items take a byte or more each, so that it is safe to allocate.
  size_t Count() {
    const uint64_t count = VarInt();
    if (count > remaining()) ThrowTruncated();
    return count;
  }

  // Returns the contents of the section that comes next, and stores its number in `id`.
  ByteReader Section(int& id);

 private:
  uint64_t LongVarInt(uint8_t first);
  [[noreturn]] static void ThrowTruncated();

  const std::byte* next_ = nullptr;
  const std::byte* end_ = nullptr;
};

}  // namespace berth::bytecode

#include "import/bytecode/byte_reader.h"

#include <bit>

namespace berth::bytecode {

Error Damaged(std::string_view problem) { return DataLoss("the bytecode is damaged: {}", problem); }

void ThrowBadIndex(std::string_view what, uint64_t index, size_t size) {
  throw Damaged(fmt::format("it refers to {} {}, and there are {}", what, index, size));
}

void ByteReader::ThrowTruncated() { throw Damaged("a part of it ends early"); }

uint64_t ByteReader::LongVarInt(uint8_t first) {
  const int extra_bytes = std::countr_zero(first);
  uint64_t rest = 0;
  int shift = 0;
  for (const std::byte byte : Bytes(extra_bytes)) {
    rest |= static_cast<uint64_t>(byte) << shift;
    shift += 8;
  }
  if (first == 0) return rest;
  return (rest << (7 - extra_bytes)) | (first >> (extra_bytes + 1));
}

int64_t ByteReader::SignedVarInt() {
  const auto [magnitude, is_negative] = FlaggedVarInt();
  return static_cast<int64_t>(is_negative ? ~magnitude : magnitude);
}

ByteReader ByteReader::Section(int& id) {
  constexpr uint8_t kIsAligned = 0x80;
  constexpr std::byte kPadding{0xCB};
  const uint8_t header = Byte();
  id = header & ~kIsAligned;
  const uint64_t size = VarInt();
  if ((header & kIsAligned) != 0) {
    VarInt();
    // Only sections of resources are aligned, and they start with a small number, which cannot be taken for padding.
    while (remaining() > size && *next_ == kPadding) ++next_;
  }
  return ByteReader(Bytes(size));
}

}  // namespace berth::bytecode

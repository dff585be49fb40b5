#include "import/bytecode/byte_reader.h"

#include <gtest/gtest.h>

#include <limits>
#include <vector>

namespace berth::bytecode {
namespace {

using Bytes = std::vector<uint8_t>;

ByteReader Over(const Bytes& bytes) { return ByteReader(std::as_bytes(std::span(bytes))); }

TEST(ByteReaderTest, ReadsNumbersOfEveryLength) {
  EXPECT_EQ(Over({0xFF}).VarInt(), 127);
  EXPECT_EQ(Over({0x02, 0x02}).VarInt(), 128);
  EXPECT_EQ(Over({0x80, 1, 0, 0, 0, 0, 0, 0x80}).VarInt(), (uint64_t{1} << 55) + 1);
  EXPECT_EQ(Over({0x03}).SignedVarInt(), -1);
  EXPECT_EQ(Over({0, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}).SignedVarInt(),
            std::numeric_limits<int64_t>::min());
}

TEST(ByteReaderTest, RefusesToReadPastTheEnd) {
  EXPECT_THROW(Over({}).Byte(), Error);
  EXPECT_THROW(Over({0x04, 0x00}).VarInt(), Error);
  EXPECT_THROW(Over({0x05, 0x00}).Blob(), Error);
  EXPECT_THROW(Over({0x05, 0x00}).Count(), Error);
}

TEST(ByteReaderTest, SkipsThePaddingOfAnAlignedSection) {
  const Bytes bytes = {0x85, 0x03, 0x11, 0xCB, 0xCB, 0x2A, 0x07};
  ByteReader file = Over(bytes);
  int id = 0;
  EXPECT_EQ(file.Section(id).Byte(), 0x2A);
  EXPECT_EQ(id, 5);
  EXPECT_EQ(file.remaining(), 1);
}

}  // namespace
}  // namespace berth::bytecode

#include "base/crc32c.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace berth {
namespace {

TEST(Crc32c, GivesTheStandardCheckValue) { EXPECT_EQ(Crc32c("123456789"), 0xE3069283); }

// Single bytes go through the table, and longer stretches through the processor's instruction.
TEST(Crc32c, DoesNotDependOnHowTheBytesAreCut) {
  std::mt19937 generator(1);
  std::string bytes(100'003, '\0');
  uint32_t byte_by_byte = 0;
  for (char& byte : bytes) {
    byte = static_cast<char>(generator());
    byte_by_byte = Crc32c({&byte, 1}, byte_by_byte);
  }
  for (int trial = 0; trial < 20; ++trial) {
    const size_t cut = generator() % bytes.size();
    EXPECT_EQ(Crc32c(bytes.substr(cut), Crc32c(bytes.substr(0, cut))), byte_by_byte) << cut;
  }
}

}  // namespace
}  // namespace berth

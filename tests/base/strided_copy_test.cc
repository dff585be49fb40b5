#include "base/strided_copy.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace berth {
namespace {

using Sizes = std::vector<int64_t>;

// Treats each run of `element_size` letters as an element.
std::string Gather(const char* data, int element_size, const Sizes& dims, const Sizes& strides) {
  int64_t size = element_size;
  for (const int64_t dim : dims) size *= dim;
  std::string dense(size, '?');
  CopyToDense({reinterpret_cast<const std::byte*>(data), element_size, dims, strides},
              reinterpret_cast<std::byte*>(dense.data()));
  return dense;
}

TEST(CopyToDense, TransposesElementsOfEachSize) {
  for (const int64_t size : {1, 2, 4, 8, 16}) {
    std::string columns;
    std::string rows;
    for (const char letter : std::string("adbecf")) columns += std::string(size, letter);
    for (const char letter : std::string("abcdef")) rows += std::string(size, letter);
    EXPECT_EQ(Gather(columns.data(), static_cast<int>(size), {2, 3}, {size, 2 * size}), rows);
  }
}

TEST(CopyToDense, FollowsNegativeAndZeroStrides) {
  const std::string letters = "abc";
  EXPECT_EQ(Gather(&letters.back(), 1, {2, 3}, {0, -1}), "cbacba");
}

TEST(CopyToDense, CopiesScalarsAndEmptyArrays) {
  EXPECT_EQ(Gather("abcd", 2, {}, {}), "ab");
  EXPECT_EQ(Gather(nullptr, 4, {3, 0}, {0, 4}), "");
}

TEST(IsDense, IgnoresTheStridesOfAxesWithOneElement) {
  EXPECT_TRUE(IsDense({nullptr, 4, Sizes{2, 1, 3}, Sizes{12, 999, 4}}));
  EXPECT_FALSE(IsDense({nullptr, 4, Sizes{2, 3}, Sizes{16, 4}}));
}

}  // namespace
}  // namespace berth

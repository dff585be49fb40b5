#pragma once

#include <cstdint>

namespace berth {

// Both take a dividend of zero or more and a positive divisor.
constexpr int64_t CeilDiv(int64_t dividend, int64_t divisor) { return (dividend + divisor - 1) / divisor; }
constexpr int64_t RoundUp(int64_t value, int64_t multiple) { return CeilDiv(value, multiple) * multiple; }

}  // namespace berth

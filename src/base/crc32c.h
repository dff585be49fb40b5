#pragma once

#include <cstdint>
#include <string_view>

namespace berth {

// The Castagnoli checksum of `bytes`. To go on from earlier bytes, pass their checksum.
uint32_t Crc32c(std::string_view bytes, uint32_t earlier = 0);

}  // namespace berth

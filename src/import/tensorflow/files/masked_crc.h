#pragma once

#include <bit>
#include <cstdint>

namespace berth::tensorflow {

// TensorFlow's files store every CRC-32C in this form.
inline uint32_t MaskCrc(uint32_t crc) { return std::rotr(crc, 15) + 0xA282EAD8; }

}  // namespace berth::tensorflow

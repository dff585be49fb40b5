// The lengths in tensor files' headers.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace berth {

static_assert(std::endian::native == std::endian::little, "Tensors are used in place, as their files hold them.");

inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Both take at most eight bytes.
inline uint64_t DecodeLittleEndian(std::string_view bytes) {
  uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return value;
}

inline std::string EncodeLittleEndian(uint64_t value, size_t size) {
  return {reinterpret_cast<const char*>(&value), size};
}

}  // namespace berth

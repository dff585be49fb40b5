#include "base/crc32c.h"

#include <array>
#include <cstring>

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

namespace berth {
namespace {

// Polynomials are held with the coefficient of x^0 in the highest bit.
constexpr uint32_t kPolynomial = 0x82F63B78;
constexpr uint32_t kOne = 0x80000000;

constexpr uint32_t TimesX(uint32_t value) { return (value >> 1) ^ (value % 2 == 0 ? 0 : kPolynomial); }

constexpr std::array<uint32_t, 256> kByteTable = [] {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) table[byte] = TimesX(table[byte]);
  }
  return table;
}();

uint32_t ExtendByBytes(uint32_t state, std::string_view bytes) {
  for (const char byte : bytes) state = (state >> 8) ^ kByteTable[static_cast<uint8_t>(state ^ byte)];
  return state;
}

#ifdef __x86_64__

constexpr uint32_t Multiply(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (uint32_t term = kOne; term != 0; term >>= 1, b = TimesX(b)) product ^= (a & term) == 0 ? 0 : b;
  return product;
}

// The instruction takes three cycles and can start in every one, so three stretches are summed side by side.
constexpr size_t kStretch = 8192;
// What a state is multiplied by when a stretch follows it.
constexpr uint32_t kStretchFactor = [] {
  uint32_t factor = TimesX(kOne);
  for (size_t bits = 1; bits < 8 * kStretch; bits *= 2) factor = Multiply(factor, factor);
  return factor;
}();

[[gnu::target("sse4.2")]] uint64_t ExtendByWord(uint64_t state, const char* address) {
  uint64_t word = 0;
  std::memcpy(&word, address, sizeof(word));
  return _mm_crc32_u64(state, word);
}

// Takes the whole words off the front of `bytes`.
[[gnu::target("sse4.2")]] uint32_t ExtendByWords(uint64_t state, std::string_view& bytes) {
  for (; bytes.size() >= 3 * kStretch; bytes.remove_prefix(3 * kStretch)) {
    uint64_t second = 0;
    uint64_t third = 0;
    for (const char* word = bytes.data(); word < bytes.data() + kStretch; word += sizeof(uint64_t)) {
      state = ExtendByWord(state, word);
      second = ExtendByWord(second, word + kStretch);
      third = ExtendByWord(third, word + 2 * kStretch);
    }
    state = Multiply(Multiply(state, kStretchFactor) ^ second, kStretchFactor) ^ third;
  }
  for (; bytes.size() >= sizeof(uint64_t); bytes.remove_prefix(sizeof(uint64_t))) {
    state = ExtendByWord(state, bytes.data());
  }
  return state;
}

#endif

}  // namespace

uint32_t Crc32c(std::string_view bytes, uint32_t earlier) {
  uint32_t state = ~earlier;
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) state = ExtendByWords(state, bytes);
#endif
  return ~ExtendByBytes(state, bytes);
}

}  // namespace berth

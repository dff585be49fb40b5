// Prints the GFLOP/s of one core in f32 on fused multiply-adds that touch no memory. matrix_peak.py builds it for the
// CPU that it runs on.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

namespace {

#ifdef __AVX512F__
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));

// Enough sums that do not wait for each other to fill every pipeline.
constexpr int kSums = 12;
constexpr int kRounds = 10'000'000;
constexpr int kSamples = 25;

double Sample(float factor) {
  std::array<Vector, kSums> sums = {};
  for (int i = 0; i < kSums; ++i) sums[i] += static_cast<float>(i);
  const auto start = std::chrono::steady_clock::now();
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  [[maybe_unused]] volatile Vector result = {};
#pragma GCC unroll 12
  for (const Vector& sum : sums) result = sum;
  return 2.0 * kLanes * kSums * kRounds / time.count();
}

}  // namespace

int main() {
  const volatile float factor = 0.5F;
  std::array<double, kSamples> rates = {};
  for (double& rate : rates) rate = Sample(factor);
  std::ranges::sort(rates);
  std::printf("%.1f\n", rates[kSamples / 2]);
}

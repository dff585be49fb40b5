// The tables of constants that Fourier transforms use, kept between runs.
#pragma once

#include <absl/functional/function_ref.h>

#include <complex>
#include <cstdint>
#include <memory>
#include <vector>

namespace berth::cpu {

enum class FftTableKind { kRoots, kSplitTwiddles, kChirp, kChirpSpectrum };

template <typename T>
using FftTable = std::shared_ptr<const std::vector<std::complex<T>>>;

// The table that `make` gave the last time, if it is still among the most recently used. Any thread may call this.
template <typename T>
FftTable<T> CachedFftTable(FftTableKind kind, int64_t length, absl::FunctionRef<std::vector<std::complex<T>>()> make);

// e^(-2 pi i k / n), exact where it is 1, -1, i or -i.
std::complex<double> RootOfUnity(int64_t k, int64_t n);

// RootOfUnity(k, n), for k from 0 to n - 1.
template <typename T>
FftTable<T> RootsOfUnity(int64_t n);

}  // namespace berth::cpu

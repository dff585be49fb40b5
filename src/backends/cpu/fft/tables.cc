#include "backends/cpu/fft/tables.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <list>
#include <mutex>
#include <numbers>

namespace berth::cpu {
namespace {

// One transform uses up to about ten tables. Those are kept whatever their size; older ones only within the budget.
constexpr size_t kAlwaysKeptTables = 12;
constexpr size_t kMaxTables = 128;
constexpr size_t kMaxTableBytes = size_t{32} << 20;

template <typename T>
class TableCache {
 public:
  FftTable<T> Find(FftTableKind kind, int64_t length) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(entries_, [&](auto& e) { return e.kind == kind && e.length == length; });
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return found->table;
  }

  void Add(FftTableKind kind, int64_t length, const FftTable<T>& table) {
    const std::lock_guard lock(mutex_);
    entries_.push_front({kind, length, table});
    bytes_ += BytesOf(table);
    while (entries_.size() > (bytes_ > kMaxTableBytes ? kAlwaysKeptTables : kMaxTables)) {
      bytes_ -= BytesOf(entries_.back().table);
      entries_.pop_back();
    }
  }

 private:
  struct Entry {
    FftTableKind kind;
    int64_t length;
    FftTable<T> table;
  };
  static size_t BytesOf(const FftTable<T>& table) { return table->size() * sizeof(std::complex<T>); }

  std::mutex mutex_;
  std::list<Entry> entries_;  // The most recently used first.
  size_t bytes_ = 0;
};

}  // namespace

// `make` runs outside the lock, because it may ask for other tables.
template <typename T>
FftTable<T> CachedFftTable(FftTableKind kind, int64_t length, absl::FunctionRef<std::vector<std::complex<T>>()> make) {
  static auto& cache = *new TableCache<T>;
  FftTable<T> table = cache.Find(kind, length);
  if (table == nullptr) {
    table = std::make_shared<const std::vector<std::complex<T>>>(make());
    cache.Add(kind, length, table);
  }
  return table;
}

// Whole quarter turns are taken off in integers, which leaves a small angle that rounding hardly changes.
std::complex<double> RootOfUnity(int64_t k, int64_t n) {
  const int64_t quarters = (4 * k + n / 2) / n;
  const double angle = std::numbers::pi / 2 * static_cast<double>(4 * k - quarters * n) / static_cast<double>(n);
  const double cos = std::cos(angle);
  const double sin = std::sin(angle);
  const std::array<std::complex<double>, 4> turned = {{{cos, -sin}, {-sin, -cos}, {-cos, sin}, {sin, cos}}};
  return turned[quarters % 4];
}

template <typename T>
FftTable<T> RootsOfUnity(int64_t n) {
  return CachedFftTable<T>(FftTableKind::kRoots, n, [&] {
    std::vector<std::complex<T>> roots(n);
    for (int64_t k = 0; k < n; ++k) roots[k] = RootOfUnity(k, n);
    return roots;
  });
}

template FftTable<float> CachedFftTable(FftTableKind, int64_t, absl::FunctionRef<std::vector<std::complex<float>>()>);
template FftTable<double> CachedFftTable(FftTableKind, int64_t, absl::FunctionRef<std::vector<std::complex<double>>()>);
template FftTable<float> RootsOfUnity(int64_t);
template FftTable<double> RootsOfUnity(int64_t);

}  // namespace berth::cpu

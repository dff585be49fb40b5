// Each key is joined with its index into one wider integer. Those are all different, so sorting them with any quick
// algorithm sorts the keys stably.
#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>

#include "backends/cpu/host_memory.h"
#include "backends/cpu/primitives/primitives.h"

namespace berth::cpu {
namespace {

constexpr int64_t kCyclesPerSortedKey = 16;
// A row is shared between threads from this length on. Each reads all of it, so more than a few do not help.
constexpr int64_t kMinSharedLength = 1 << 14;
constexpr int kMaxSharers = 8;
// In a row this short, counting the entries below each is quicker than starting a sort.
constexpr int64_t kMaxCountedLength = 32;
// Selecting beats sorting when at most this fraction of the keys is wanted.
constexpr int64_t kSelectionRatio = 8;

__extension__ using Uint128 = unsigned __int128;

template <typename Key>
struct Row {
  using Entry = std::conditional_t<sizeof(Key) == 4, uint64_t, Uint128>;

  const Key* keys;
  int64_t length;
  int32_t* order;
  int64_t wanted;

  Entry EntryAt(int64_t i) const { return Entry{keys[i]} << (sizeof(Key) * 8) | static_cast<Entry>(i); }

  static void Sort(Entry* entries, int64_t count) {
    using Sortable = std::conditional_t<sizeof(Key) == 4, uint64_t, hwy::uint128_t>;
    thread_local const hwy::Sorter sorter;
    sorter(reinterpret_cast<Sortable*>(entries), count, hwy::SortAscending());
  }

  // Sorts entries that come after `rank` others, and writes the indices of those that are wanted.
  void Finish(Entry* entries, int64_t count, int64_t rank) const {
    Sort(entries, count);
    for (int64_t i = 0; i < std::min(count, wanted - rank); ++i) order[rank + i] = static_cast<int32_t>(entries[i]);
  }

  void SortAll(Entry* entries) const {
    for (int64_t i = 0; i < length; ++i) entries[i] = EntryAt(i);
    if (length > kMaxCountedLength) return Finish(entries, length, 0);
    for (int32_t i = 0; i < length; ++i) {
      const int64_t rank = std::count_if(entries, entries + length, [&](Entry other) { return other < entries[i]; });
      if (rank < wanted) order[rank] = i;
    }
  }

  // Keeps the best so far, and cuts them down whenever there are too many; most keys fail one comparison.
  void SelectLeast(Entry* entries) const {
    const int64_t capacity = std::max<int64_t>(2 * wanted, 64);
    int64_t count = 0;
    int64_t i = 0;
    for (; i < std::min(capacity, length); ++i) entries[count++] = EntryAt(i);
    while (i < length) {
      Sort(entries, count);
      count = wanted;
      const Key threshold = keys[static_cast<int32_t>(entries[wanted - 1])];
      for (; i < length && count < capacity; ++i) {
        if (keys[i] < threshold) entries[count++] = EntryAt(i);
      }
    }
    Finish(entries, count, 0);
  }

  // Each thread picks out the entries between two splitters from a sample, and sorts those.
  void SortShared(ThreadPool& pool) const {
    constexpr int64_t kSamples = 1024;
    alignas(kAlignment) std::array<Entry, kSamples> sample;
    for (int64_t i = 0; i < kSamples; ++i) sample[i] = EntryAt(length * i / kSamples);
    Sort(sample.data(), kSamples);
    const int parts = std::min(pool.thread_count(), kMaxSharers);
    pool.ParallelFor(parts, [&](int64_t part) {
      const Entry low = part == 0 ? 0 : sample[kSamples * part / parts];
      const Entry high = part + 1 == parts ? ~Entry{0} : sample[kSamples * (part + 1) / parts];
      const HostMemory memory(length * sizeof(Entry));
      auto* entries = reinterpret_cast<Entry*>(memory.address());
      int64_t count = 0;
      int64_t rank = 0;
      for (int64_t i = 0; i < length; ++i) {
        const Entry entry = EntryAt(i);
        entries[count] = entry;
        count += entry - low < high - low ? 1 : 0;
        rank += entry < low ? 1 : 0;
      }
      Finish(entries, count, rank);
    });
  }
};

template <typename Key>
void ArgsortRows(const PrimitiveCall& call) {
  using Entry = typename Row<Key>::Entry;
  const int64_t length = call.operand_type(0).dims().back();
  const int64_t wanted = call.primitive.result_types[0].dims().back();
  const int64_t row_count = call.operand_type(0).element_count() / length;
  const auto row_at = [&](int64_t i) {
    return Row<Key>{call.Operand<Key>(0) + i * length, length, call.Result<int32_t>(0) + i * wanted, wanted};
  };
  const bool selects = wanted * kSelectionRatio <= length;
  if (!selects && row_count < call.pool.thread_count() && length >= kMinSharedLength) {
    for (int64_t i = 0; i < row_count; ++i) row_at(i).SortShared(call.pool);
    return;
  }
  ParallelRanges(call.pool, row_count, row_count * length * kCyclesPerSortedKey, [&](int64_t begin, int64_t end) {
    const HostMemory memory((selects ? 2 * wanted + 64 : length) * sizeof(Entry));
    auto* entries = reinterpret_cast<Entry*>(memory.address());
    for (int64_t i = begin; i < end; ++i) selects ? row_at(i).SelectLeast(entries) : row_at(i).SortAll(entries);
  });
}

}  // namespace

void RunArgsort(const PrimitiveCall& call) {
  call.operand_type(0).element() == ElementType::kU32 ? ArgsortRows<uint32_t>(call) : ArgsortRows<uint64_t>(call);
}

}  // namespace berth::cpu

#include "api/pjrt/shardings.h"

#include <algorithm>

#include "base/protobuf.h"

namespace berth::pjrt {
namespace {

using namespace protobuf;

constexpr int kKindField = 1;
constexpr int kCutsField = 3;
constexpr int kDevicesField = 4;
constexpr int kHasCopiesField = 6;
constexpr int kKindsOfLastCutsField = 8;

enum Kind { kReplicated = 0, kTiled = 3, kUnreduced = 6 };

}  // namespace

// The devices form an array with a dimension for each of the tensor's, then one for copies and one for terms.
std::string SerializeSharding(const Distribution& distribution, int64_t partition_count) {
  const Dims& tiles = distribution.tiles;
  const Dims terms = distribution.terms.empty() ? Dims(tiles.size(), 0) : distribution.terms;
  const int64_t term_count = *std::ranges::max_element(terms) + 1;
  const int64_t copy_count = partition_count / Product(distribution.cuts) / term_count;
  if (copy_count == partition_count) return NumberField(kKindField, kReplicated);
  if (term_count == partition_count) return NumberField(kKindField, kUnreduced);

  Dims devices(partition_count);
  Dims copies_seen(partition_count, 0);
  for (int64_t device = 0; device < partition_count; ++device) {
    const int64_t copy = copies_seen[tiles[device] * term_count + terms[device]]++;
    devices[(tiles[device] * copy_count + copy) * term_count + terms[device]] = device;
  }
  Dims cuts = distribution.cuts;
  std::string last_cuts;
  if (copy_count > 1) {
    cuts.push_back(copy_count);
    last_cuts = term_count > 1 ? NumberField(kKindsOfLastCutsField, kReplicated) : NumberField(kHasCopiesField, 1);
  }
  if (term_count > 1) {
    cuts.push_back(term_count);
    last_cuts += NumberField(kKindsOfLastCutsField, kUnreduced);
  }
  return NumberField(kKindField, kTiled) + NumbersField(kCutsField, cuts) + NumbersField(kDevicesField, devices) +
         last_cuts;
}

}  // namespace berth::pjrt

// Properties of the two pieces of arithmetic that all of fusion and memory planning rest on.
#include "compile/core/affine_index.h"
#include "compile/core/points.h"
#include "compile/memory/arena.h"
#include "tests/ir/property.h"

namespace berth {
namespace {

Dims AnyDims(int least, int limit, size_t rank) {
  Dims dims(rank);
  for (int64_t& dim : dims) dim = AnyIn(least, limit);
  return dims;
}

TEST(AffineIndex, AComposedIndexAgreesAtEveryPoint) {
  ExpectAlways([] {
    const Dims dims = AnyDims(1, 7, AnyIn(1, 4));
    const AffineIndex layout{AnyIn(0, 9), AnyDims(-9, 30, dims.size())};
    const Dims extents = AnyDims(1, 4, AnyIn(1, 3));
    const AffineIndex index{AnyIn(0, static_cast<int>(Product(dims))), AnyDims(-2, 7, extents.size())};
    RC_PRE(index.Lowest(extents) >= 0 && index.Highest(extents) < Product(dims));
    const std::optional<AffineIndex> composed = Compose(index, extents, dims, layout).index;
    RC_PRE(composed.has_value());

    std::vector<int64_t> positions;
    ForEachPoint(dims, [&](const Dims& point) { positions.push_back(PositionAt(layout, point)); });
    ForEachPoint(extents, [&](const Dims& point) {
      RC_ASSERT(PositionAt(*composed, point) == positions[PositionAt(index, point)]);
    });
  });
}

TEST(AffineIndex, AFlatAxisIsSplitToFollowATranspose) {
  const Composition composed = Compose({0, {1}}, Dims{12}, Dims{3, 4}, {0, {1, 3}});
  ASSERT_TRUE(composed.split.has_value());
  EXPECT_EQ(composed.split->inner_extent, 4);
}

TEST(Arena, LifetimesThatOverlapShareNoBytes) {
  ExpectAlways([] {
    std::vector<Lifetime> lifetimes(AnyIn(1, 20));
    for (Lifetime& lifetime : lifetimes) {
      const int first = AnyIn(0, 10);
      lifetime = {AnyIn(1, 300), first, first + AnyIn(0, 4)};
    }
    const ArenaPlan plan = PlanArena(lifetimes, 64);
    for (size_t i = 0; i < lifetimes.size(); ++i) {
      const int64_t end = plan.offsets[i] + lifetimes[i].size;
      RC_ASSERT(plan.offsets[i] % 64 == 0 && end <= plan.size);
      for (size_t j = 0; j < i; ++j) {
        const bool overlap_in_time =
            lifetimes[i].first_step <= lifetimes[j].last_step && lifetimes[j].first_step <= lifetimes[i].last_step;
        const bool overlap_in_space = plan.offsets[i] < plan.offsets[j] + lifetimes[j].size && plan.offsets[j] < end;
        RC_ASSERT(!overlap_in_time || !overlap_in_space);
      }
    }
  });
}

TEST(Arena, AChainNeedsRoomForTwoLinks) {
  std::vector<Lifetime> chain;
  for (int step = 0; step < 50; ++step) chain.push_back({640, step, step + 1});
  EXPECT_EQ(PlanArena(chain, 64).size, 2 * 640);
}

}  // namespace
}  // namespace berth

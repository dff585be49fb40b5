#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "node/allocation/allocator.h"
#include "tests/support/scratch_folder.h"

namespace berth::node {
namespace {

constexpr int64_t kMi = 1 << 20;

TEST(Qos, ClassifiesPods) {
  const Demand fixed = {{1000, 1000}, {kMi, kMi}};
  const Demand elastic = {{250, 500}, {kMi, kMi}};
  EXPECT_EQ(QosOf(std::vector{fixed, fixed}), Qos::kGuaranteed);
  EXPECT_EQ(QosOf(std::vector{fixed, elastic}), Qos::kBurstable);
  EXPECT_EQ(QosOf(std::vector{fixed, Demand()}), Qos::kBurstable);
  EXPECT_EQ(QosOf(std::vector{Demand()}), Qos::kBestEffort);
  EXPECT_EQ(ExclusiveCores(fixed, Qos::kGuaranteed), 1);
  EXPECT_EQ(ExclusiveCores(fixed, Qos::kBurstable), 0);
  EXPECT_EQ(ExclusiveCores({{1500, 1500}, {kMi, kMi}}, Qos::kGuaranteed), 0);
}

// The weights 10 and 79 are those that kubelet 1.34 sets for 250m and for two CPUs.
TEST(Qos, GivesTheKubeletsValues) {
  EXPECT_EQ(CpuWeight(CpuShares(250)), 10);
  EXPECT_EQ(CpuWeight(CpuShares(2000)), 79);
  EXPECT_EQ(CpuShares(0), 2);
  EXPECT_EQ(CpuQuota(500), 50'000);
  EXPECT_EQ(CpuQuota(1), 1000);
  EXPECT_EQ(OomScoreAdjustment({.memory = {250}}, Qos::kBurstable, 1000), 750);
  EXPECT_EQ(OomScoreAdjustment({.memory = {1000}}, Qos::kBurstable, 1000), 3);
  EXPECT_EQ(OomScoreAdjustment({}, Qos::kBurstable, 1000), 999);
}

TEST(Qos, APodNeedsTheLargerOfItsInitPeakAndItsSum) {
  const Demand init = {{900, 900}, {kMi, 0}, {{"a/b", 1}}, true};
  const Demand main = {{300, 500}, {kMi, kMi}, {{"a/b", 1}}};
  const Demand total = TotalDemand(std::vector{init, main, main});
  EXPECT_EQ(total.millicores.request, 900);
  EXPECT_EQ(total.millicores.limit, 1000);
  EXPECT_EQ(total.memory.limit, 0);
  EXPECT_EQ(total.devices.at("a/b"), 2);
}

// Two memory nodes of four cores. CPUs N and N + 8 are the threads of one core.
std::vector<Cpu> TwoSockets(const std::string& free) {
  const ScratchFolder sysfs;
  sysfs.Write("devices/system/node/online", "0-1\n");
  sysfs.Write("devices/system/node/node0/cpulist", "0-3,8-11\n");
  sysfs.Write("devices/system/node/node1/cpulist", "4-7,12-15\n");
  for (int cpu = 0; cpu < 16; ++cpu) {
    sysfs.Write(fmt::format("devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu),
                fmt::format("{},{}\n", cpu % 8, cpu % 8 + 8));
  }
  return DescribeCpus(ParseCpuList(free), sysfs.path());
}

std::string Choose(const std::string& free, int count, const std::set<int>& near = {}) {
  return FormatCpuList(ChooseCpus(TwoSockets(free), count, near));
}

TEST(Topology, TakesWholeCoresOnOneNode) {
  EXPECT_EQ(Choose("0-15", 4), "6-7,14-15");
  EXPECT_EQ(Choose("0-15", 2, {0}), "3,11");
  EXPECT_EQ(Choose("0-11,15", 6), "1-3,9-11");
  EXPECT_EQ(Choose("0-3,8,10-11", 1), "1") << "a core that is already split goes first";
  EXPECT_EQ(Choose("0-15", 10, {0}), "0-3,7-11,15");
}

TEST(Topology, AlwaysTakesExactlyWhatIsAskedFromWhatIsFree) {
  std::mt19937 generator(1);
  const std::vector<Cpu> all = TwoSockets("0-15");
  for (int round = 0; round < 500; ++round) {
    std::vector<Cpu> free;
    std::ranges::copy_if(all, std::back_inserter(free), [&](const Cpu&) { return generator() % 3 != 0; });
    const size_t count = generator() % (free.size() + 1);
    const CpuSet taken = ChooseCpus(free, static_cast<int>(count), {});
    ASSERT_EQ(taken.size(), count);
    ASSERT_EQ(ParseCpuList(FormatCpuList(taken)), taken);
    std::map<int, size_t> room;
    std::set<int> used_nodes;
    for (const Cpu& cpu : free) {
      ++room[cpu.memory_node];
      if (taken.contains(cpu.id)) used_nodes.insert(cpu.memory_node);
    }
    for (const int id : taken) ASSERT_EQ(std::ranges::count(free, id, &Cpu::id), 1);
    ASSERT_LE(used_nodes.size(), std::max(room[0], room[1]) >= count ? 1 : 2);
  }
}

TEST(Topology, KeepsDevicesTogether) {
  std::vector<NamedDevice> devices;
  for (const int node : {0, 1, 1, 2, 2, 2})
    devices.push_back({.id = std::to_string(devices.size()), .memory_node = node});
  const auto choose = [&](size_t count, const std::set<int>& near) {
    std::vector<const NamedDevice*> free;
    for (const NamedDevice& device : devices) free.push_back(&device);
    std::string ids;
    for (const NamedDevice* device : ChooseDevices(free, count, near)) ids += device->id;
    return ids;
  };
  EXPECT_EQ(choose(1, {}), "0");
  EXPECT_EQ(choose(2, {}), "12");
  EXPECT_EQ(choose(2, {2}), "34");
  EXPECT_EQ(choose(4, {}), "3451");
}

}  // namespace
}  // namespace berth::node

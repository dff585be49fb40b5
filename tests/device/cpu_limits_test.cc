#include "device/cpu_limits.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

#include "device/cpu_model.h"
#include "tests/support/scratch_folder.h"

namespace berth {
namespace {

constexpr std::string_view kVersion2Mount = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw\n";

TEST(ReadCpuLimits, TakesTheTightestQuotaAmongTheAncestors) {
  const ScratchFolder root;
  root.Write("proc/self/mountinfo", kVersion2Mount);
  root.Write("proc/self/cgroup", "0::/pods/pod1/main\n");
  root.Write("sys/fs/cgroup/pods/cpu.max", "800000 100000\n");
  root.Write("sys/fs/cgroup/pods/pod1/cpu.max", "125000 50000\n");
  root.Write("sys/fs/cgroup/pods/pod1/main/cpu.max", "max 100000\n");
  root.Write("sys/fs/cgroup/pods/pod2/cpu.max", "1000 100000\n");
  root.Write("sys/fs/cgroup/pods/pod1/main/cpuset.cpus.effective", "0-3,8,10-11\n");
  const CpuLimits limits = ReadCpuLimits(root.path());
  EXPECT_EQ(limits.quota, 2.5);
  EXPECT_EQ(limits.cpuset, 7);
}

TEST(ReadCpuLimits, ReadsTheTopOfAContainersNamespace) {
  const ScratchFolder root;
  root.Write("proc/self/mountinfo", kVersion2Mount);
  root.Write("proc/self/cgroup", "0::/\n");
  root.Write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  EXPECT_EQ(ReadCpuLimits(root.path()).quota, 0.5);
}

TEST(ReadCpuLimits, ReadsVersion1WhereTheMountShowsASubtree) {
  const ScratchFolder root;
  root.Write("proc/self/mountinfo",
             "31 25 0:27 /docker/abc /groups/cpu\\040time ro - cgroup cgroup rw,cpu,cpuacct\n"
             "32 25 0:28 / /groups/cpuset ro master:9 - cgroup cgroup rw,cpuset\n");
  root.Write("proc/self/cgroup", "5:memory:/other\n4:cpu,cpuacct:/docker/abc/job\n3:cpuset:/pinned\n0::/other\n");
  root.Write("groups/cpu time/cpu.cfs_quota_us", "300000\n");
  root.Write("groups/cpu time/cpu.cfs_period_us", "100000\n");
  root.Write("groups/cpu time/job/cpu.cfs_quota_us", "-1\n");
  root.Write("groups/cpu time/job/cpu.cfs_period_us", "100000\n");
  root.Write("groups/cpuset/pinned/cpuset.effective_cpus", "4-5\n");
  root.Write("groups/cpuset/other/cpuset.effective_cpus", "0\n");
  const CpuLimits limits = ReadCpuLimits(root.path());
  EXPECT_EQ(limits.quota, 3);
  EXPECT_EQ(limits.cpuset, 2);
}

TEST(ReadCpuLimits, IgnoresAMountThatShowsAnotherGroup) {
  const ScratchFolder root;
  root.Write("proc/self/mountinfo", "30 24 0:26 /theirs /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
  root.Write("proc/self/cgroup", "0::/ours\n");
  root.Write("sys/fs/cgroup/cpu.max", "50000 100000\n");
  EXPECT_EQ(ReadCpuLimits(root.path()).quota, std::nullopt);
}

TEST(ReadCpuLimits, HasOnlyTheAffinityWhereTheFilesAreHidden) {
  const ScratchFolder root;
  CpuLimits limits;
  // Affinity belongs to a thread, so the other tests keep theirs.
  std::thread([&] {
    cpu_set_t one_cpu = {};
    CPU_SET(sched_getcpu(), &one_cpu);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one_cpu), &one_cpu), 0);
    limits = ReadCpuLimits(root.path());
  }).join();
  EXPECT_EQ(limits.affinity, 1);
  EXPECT_EQ(limits.quota, std::nullopt);
  EXPECT_EQ(limits.cpuset, std::nullopt);
}

TEST(CpuLimits, UsableCoresFollowTheTightestLimit) {
  EXPECT_EQ((CpuLimits{.affinity = 16}).usable_cores(), 16);
  EXPECT_EQ((CpuLimits{.affinity = 16, .cpuset = 4, .quota = 8}).usable_cores(), 4);
  EXPECT_EQ((CpuLimits{.affinity = 16, .cpuset = 4, .quota = 2.5}).usable_cores(), 3);
  EXPECT_EQ((CpuLimits{.affinity = 2, .cpuset = 4, .quota = 1e12}).usable_cores(), 2);
  EXPECT_EQ((CpuLimits{.affinity = 16, .quota = 0.01}).usable_cores(), 1);
}

TEST(ReadCpuModel, ReadsTheFirstProcessorsName) {
  const ScratchFolder root;
  root.Write("proc/cpuinfo", "processor\t: 0\nmodel\t\t: 1\nmodel name\t: Fast  Chip: 9000 \nmodel name\t: Other\n");
  EXPECT_EQ(ReadCpuModel(root.path()), "Fast Chip: 9000");
}

}  // namespace
}  // namespace berth

#include "base/machine.hpp"

#include <gtest/gtest.h>

#include "support/folder.hpp"

namespace dlcache::test {
namespace {

/// `files` are relative to the root of the control groups.
GroupLimits limits_of(std::string_view membership,
                      const std::map<std::string, std::string>& files) {
  const Folder root;
  write_file(root / "proc/self/cgroup", membership);
  for (const auto& [name, content] : files) {
    write_file(root / "sys/fs/cgroup" / name, content);
  }
  return group_limits(root.path());
}

TEST(GroupLimits, AreTheTightestOnTheWayDownInVersion2) {
  const GroupLimits limits =
      limits_of("0::/job/step:1\n", {{"cpu.max", "max 100000\n"},
                                     {"job/cpu.max", "250000 100000\n"},
                                     {"job/memory.max", "9000\n"},
                                     {"job/memory.stat", "anon_thp 7\nanon 1000\nfile 5000\n"},
                                     {"job/step:1/cpu.max", "400000 100000\n"},
                                     {"job/step:1/memory.max", "8500\n"},
                                     {"other/cpu.max", "1000 100000\n"}});
  EXPECT_EQ(limits.cores, 2.5);
  EXPECT_EQ(limits.free_memory, 8000);
}

TEST(GroupLimits, AreFoundAtTheMountOfAVersion1Container) {
  const GroupLimits limits = limits_of("5:memory:/docker/1\n3:cpu,cpuacct:/docker/1\n0::/\n",
                                       {{"cpu,cpuacct/cpu.cfs_quota_us", "50000\n"},
                                        {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                                        {"memory/memory.limit_in_bytes", "4096\n"},
                                        {"memory/memory.stat", "rss 1\ntotal_rss 96\n"}});
  EXPECT_EQ(limits.cores, 0.5);
  EXPECT_EQ(limits.free_memory, 4000);
}

TEST(GroupLimits, LeaveNoMemoryInAGroupThatIsOverItsLimit) {
  EXPECT_EQ(limits_of("0::/\n", {{"memory.max", "10"}, {"memory.stat", "anon 11"}}).free_memory, 0);
}

TEST(GroupLimits, AreAbsentWhenUnlimitedOrUnreadable) {
  const Folder empty;
  for (const GroupLimits& limits :
       {group_limits(empty.path()), limits_of("nonsense", {}),
        limits_of("0::/\n", {{"cpu.max", "max 100000\n"}, {"memory.max", "max\n"}}),
        limits_of("0::/\n", {{"cpu.max", "5 0"}, {"memory.max", ""}}),
        limits_of("1:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "9"}})}) {
    EXPECT_FALSE(limits.cores || limits.free_memory);
  }
}

/// Of 64 usable cores, with these variables set.
int share_with(const std::map<std::string, std::string>& variables) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment.
  for (const auto& [name, value] : variables) {
    ::setenv(name.c_str(), value.c_str(), 1);
  }
  const int cores = cores_for_this_rank(64);
  for (const auto& [name, value] : variables) {
    ::unsetenv(name.c_str());
  }
  // NOLINTEND(concurrency-mt-unsafe)
  return cores;
}

TEST(Machine, DividesItsCoresAmongTasksAndRanks) {
  EXPECT_EQ(share_with({{"LOCAL_WORLD_SIZE", "8"}}), 8);
  EXPECT_EQ(share_with({{"LOCAL_WORLD_SIZE", "100"}}), 1);
  EXPECT_EQ(share_with({{"SLURM_CPUS_PER_TASK", "12"}}), 12);
  EXPECT_EQ(share_with({{"SLURM_CPUS_PER_TASK", "128"}, {"LOCAL_WORLD_SIZE", "4"}}), 16);
  EXPECT_EQ(share_with({{"SLURM_CPUS_PER_TASK", "8"},
                        {"SLURM_STEP_TASKS_PER_NODE", "8"},
                        {"LOCAL_WORLD_SIZE", "8"}}),
            8);
  for (const auto& [sharers, cores] : {std::pair(1, 64), {2, 32}, {8, 8}, {0, 16}}) {
    share_cores(sharers);
    EXPECT_EQ(share_with({{"LOCAL_WORLD_SIZE", "4"}}), cores);
  }
  for (const auto& [node, cores] : {std::pair("0", 6), {"1", 6}, {"2", 8}, {"3", 24}}) {
    EXPECT_EQ(share_with({{"SLURM_STEP_TASKS_PER_NODE", "4(x2),3,1"},
                          {"SLURM_NODEID", node},
                          {"SLURM_CPUS_ON_NODE", "24"}}),
              cores);
  }
  EXPECT_EQ(share_with({{"SLURM_STEP_TASKS_PER_NODE", "x"}, {"LOCAL_WORLD_SIZE", "-1"}}), 64);
}

TEST(Machine, HasSomeCoresMemoryAndDiskSpace) {
  const Folder folder;
  EXPECT_GE(cores_for_this_rank(), 1);
  EXPECT_LE(cores_for_this_rank(), usable_cores());
  EXPECT_GT(available_memory(), 0);
  EXPECT_LT(free_disk_space(folder / "not/there/yet"), std::uint64_t{1} << 63U);
}

}  // namespace
}  // namespace dlcache::test

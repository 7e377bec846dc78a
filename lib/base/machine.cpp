#include "base/machine.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>
#include <string_view>

namespace dlcache {
namespace {

/// The number after `key` in a file of "key number" lines; with no key, the file's first word.
std::optional<double> read_number(const Path& path, std::string_view key = {}) {
  std::ifstream in(path);
  for (std::string word; !key.empty() && in >> word && word != key;) {
  }
  double number = 0;
  return in >> number && number >= 0 ? std::optional(number) : std::nullopt;
}

template <typename T>
void lower_to(std::optional<T>& limit, T value) {
  limit = std::min(limit.value_or(value), value);
}

void read_group(const Path& group, GroupLimits& limits) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    quota = read_number(group / "cpu.cfs_quota_us").value_or(0);
    period = read_number(group / "cpu.cfs_period_us").value_or(0);
  }
  if (quota > 0 && period > 0) {
    lower_to(limits.cores, quota / period);
  }
  for (const auto& [file, used] :
       {std::pair("memory.max", "anon"), std::pair("memory.limit_in_bytes", "total_rss")}) {
    if (const auto limit = read_number(group / file)) {
      const double left = *limit - read_number(group / "memory.stat", used).value_or(0);
      lower_to(limits.free_memory, static_cast<std::uint64_t>(std::max(left, 0.0)));
    }
  }
}

/// 0 if that is not known.
std::atomic<int>& sharers() {
  static constinit std::atomic<int> ranks = 0;
  return ranks;
}

std::istringstream variable(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): dlcache never changes the environment.
  const char* text = std::getenv(name);
  return std::istringstream(text == nullptr ? "" : text);
}

/// 0 if it is not set.
int count_in(const char* name) {
  int count = 0;
  variable(name) >> count;
  return std::max(count, 0);
}

/// Slurm lists the step's tasks node by node, such as "4(x2),3". 0 outside a step.
int tasks_on_this_node() {
  std::istringstream list = variable("SLURM_STEP_TASKS_PER_NODE");
  std::int64_t node = count_in("SLURM_NODEID");
  for (std::string entry; std::getline(list, entry, ',');) {
    std::istringstream words(entry);
    int tasks = 0;
    int nodes = 1;
    (words >> tasks).ignore(2) >> nodes;
    node -= nodes;
    if (node < 0) {
      return tasks;
    }
  }
  return 0;
}

}  // namespace

GroupLimits group_limits(const Path& root) {
  GroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    Path group = root / "sys/fs/cgroup" / controllers;
    read_group(group, limits);
    for (const Path& part : Path(path).relative_path()) {
      read_group(group /= part, limits);
    }
  }
  return limits;
}

int usable_cores() {
  std::array<cpu_set_t, 8> allowed = {};
  int cores = 1;
  if (::sched_getaffinity(0, sizeof(allowed), allowed.data()) == 0) {
    cores = CPU_COUNT_S(sizeof(allowed), allowed.data());
  }
  if (const auto quota = group_limits().cores) {
    cores = static_cast<int>(std::min<double>(cores, std::ceil(*quota)));
  }
  return std::max(cores, 1);
}

void share_cores(int ranks) { sharers() = ranks; }

int cores_for_this_rank(int cores) {
  // Slurm may have bound each task to its own cores already, so its figures only cap the share.
  const int tasks = tasks_on_this_node();
  int task_cores = cores;
  if (const int given = count_in("SLURM_CPUS_PER_TASK"); given > 0) {
    task_cores = std::min(cores, given);
  } else if (const int all = count_in("SLURM_CPUS_ON_NODE"); tasks > 0 && all > 0) {
    task_cores = std::min(cores, all / tasks);
  }
  // A launcher may count Slurm's tasks as local ranks, or have bound each rank to its own cores.
  const int local = count_in("LOCAL_WORLD_SIZE") / std::max(tasks, 1);
  const int in_task = std::max(sharers() > 0 ? std::min<int>(local, sharers()) : local, 1);
  return std::max(std::min(task_cores / in_task, cores / std::max<int>(sharers(), 1)), 1);
}

std::uint64_t available_memory() {
  constexpr auto kUnknown = std::numeric_limits<std::uint64_t>::max();
  const auto kilobytes = read_number("/proc/meminfo", "MemAvailable:");
  return std::min(kilobytes ? static_cast<std::uint64_t>(*kilobytes) * 1024 : kUnknown,
                  group_limits().free_memory.value_or(kUnknown));
}

std::uint64_t free_disk_space(const Path& path) {
  std::error_code error;
  Path nearest = std::filesystem::absolute(path);
  while (!std::filesystem::exists(nearest, error) && nearest.has_relative_path()) {
    nearest = nearest.parent_path();
  }
  // Unknown is the largest value. Some FUSE filesystems say so by having no capacity.
  const auto space = std::filesystem::space(nearest, error);
  return space.capacity == 0 ? UINT64_MAX : space.available;
}

}  // namespace dlcache

// What this process may use of the machine, within its container's or job's limits.
#pragma once

#include <cstdint>
#include <optional>

#include "base/file.hpp"

namespace dlcache {

/// Limits set by control groups, version 1 or 2, on this process or any group above it.
struct GroupLimits {
  std::optional<double> cores;
  /// The memory limit, less the anonymous memory in use under it.
  std::optional<std::uint64_t> free_memory;
};

/// `root` stands for "/".
GroupLimits group_limits(const Path& root = "/");

/// From the CPU affinity and the group's quota.
int usable_cores();

/// This process's share of `cores`, among the tasks that Slurm and the ranks that torchrun started
/// on this node.
int cores_for_this_rank(int cores = usable_cores());

/// Tells that how many ranks run on this process's cores, which the environment may not say.
void share_cores(int ranks);

/// Bytes that can be filled without swapping, counting the page cache as free.
std::uint64_t available_memory();

/// Free bytes on the filesystem that holds `path`, or would hold it.
std::uint64_t free_disk_space(const Path& path);

}  // namespace dlcache

// Finds the cores, memory and disk that this process may use within its container or job.
#pragma once

#include <cstdint>
#include <optional>

#include "base/file.hpp"

namespace dlcache {

/// Limits set by control groups, version 1 or 2, on this process or any group above it.
struct GroupLimits {
  std::optional<double> cores;
  /// This is the memory limit, minus the anonymous memory that is in use under it.
  std::optional<std::uint64_t> free_memory;
};

/// Reads the limits from /proc and /sys, which it looks for under `root`.
GroupLimits group_limits(const Path& root = "/");

/// Returns the number of cores that the CPU affinity and the control group's quota allow.
int usable_cores();

/// Returns this process's share of `cores`, which are divided among the Slurm tasks and torchrun
/// ranks on this node.
int cores_for_this_rank(int cores = usable_cores());

/// Records how many ranks share this process's cores, which the environment may not say.
void share_cores(int ranks);

/// Returns the bytes that can be used without swapping, counting the page cache as free.
std::uint64_t available_memory();

/// Returns the free bytes on the filesystem that holds `path`, or would hold it.
std::uint64_t free_disk_space(const Path& path);

}  // namespace dlcache

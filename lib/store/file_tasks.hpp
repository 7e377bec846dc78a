// Runs long tasks on many files in parallel. An error or the caller can stop them quickly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace dlcache {

/// A task calls this often. It throws once the work is cancelled, and the task must not catch that.
using StopPoint = std::function<void()>;

/// Runs `task` for each number below `count`, on at most `jobs` threads. `heartbeat` is called on
/// this thread about ten times a second. If either throws, so does this, once no task is running.
void run_file_tasks(std::size_t count, int jobs,
                    const std::function<void(std::size_t, const StopPoint&)>& task,
                    const std::function<void()>& heartbeat);

/// Converts bytes to the unit in which these tasks show their progress.
inline std::int64_t megabytes(std::uint64_t bytes) {
  return static_cast<std::int64_t>(bytes / 1'000'000);
}

}  // namespace dlcache

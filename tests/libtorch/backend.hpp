// Two pretend GPUs in host memory, registered with LibTorch as its CUDA backend. Copies happen at
// once, and the backend logs the calls that order work on a real GPU.
#pragma once

#include <ATen/core/Tensor.h>

#include <set>
#include <string>
#include <vector>

namespace dlcache::test {

struct BackendLog {
  /// The asking thread's calls, such as "copy on 9". Streams are named by their ids, and 9 is the
  /// one that the pool gives out.
  std::vector<std::string> calls;
  /// The devices that were current when any thread pinned memory.
  std::set<int> pinned_on;
  /// Elements that deterministic mode has filled on the GPUs.
  std::int64_t filled = 0;
};

/// Returns what has happened since the last call.
BackendLog take_backend_log();

/// A view of a pretend GPU's tensor that the CPU can read.
at::Tensor on_host(const at::Tensor& tensor);

/// New pinned memory holds this byte, so that a fill shows.
inline constexpr std::uint8_t kFreshByte = 0xa5;

}  // namespace dlcache::test

// Checks that dlcache's CUDA code works on a GPU before any batch depends on it. Thread-safe.
#pragma once

#include <optional>
#include <string>

namespace dlcache {

/// Returns why dlcache cannot upload to cuda:`index`, or nothing if it can. It opens the GPU, runs
/// every kernel there, and compares the results with the CPU's, byte for byte. The answer is kept
/// for the rest of the process. A GPU that is too full for the check throws OutOfGpuMemory instead,
/// and is checked again at the next call.
std::optional<std::string> check_gpu(int index);

}  // namespace dlcache

// Batches are uploaded to a GPU by dlcache's own CUDA code where that works, and otherwise by
// torch. The DataLoaders for Python and LibTorch both use these functions to make that choice. Any
// thread may call them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dlcache/loader.hpp"

namespace dlcache {

/// Returns why torch must upload the batches for cuda:`gpu`, or nothing if dlcache can. The first
/// call for a GPU in a process runs the kernels on it and compares their results with the CPU's. It
/// throws OutOfGpuMemory if the GPU has too little free memory for that. If DLCACHE_UPLOAD=torch is
/// set in the environment, it returns that as the reason, and runs no CUDA code.
std::optional<std::string> torch_upload_reason(int gpu);

/// Returns a loader's `config` with the `device` and `pin_memory` that the user asked for, and with
/// "upload" and "upload_reason". `reason` is unset if dlcache uploads the batches itself.
std::string describe_upload(std::string_view config, const Device& device, bool pin_memory,
                            const std::optional<std::string>& reason);

}  // namespace dlcache

// Batches reach a GPU through dlcache's own CUDA code where that works, and otherwise through
// torch. This is what the DataLoaders for Python and LibTorch share to make that choice. Any thread
// may call these functions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "dlcache/loader.hpp"

namespace dlcache {

/// Returns why torch must upload the batches for cuda:`gpu`, or nothing if dlcache can. The first
/// call for a GPU in a process runs the kernels on it and compares their results with the CPU's.
/// Throws OutOfGpuMemory if there is no room to do that. DLCACHE_UPLOAD=torch in the environment is
/// a reason too, and then no CUDA code runs.
std::optional<std::string> torch_upload_reason(int gpu);

/// Returns a loader's `config` with the `device` and `pin_memory` that the user asked for, and with
/// "upload" and "upload_reason". `reason` is unset if dlcache uploads the batches itself.
std::string describe_upload(std::string_view config, const Device& device, bool pin_memory,
                            const std::optional<std::string>& reason);

}  // namespace dlcache

// Launches the CUDA kernels of unpack.hpp. A job must not be empty.
#pragma once

#include <cuda_runtime_api.h>

#include "device/unpack.hpp"

namespace dlcache {

cudaError_t launch_kernel(Conversion job, cudaStream_t stream);
cudaError_t launch_kernel(Copies job, cudaStream_t stream);

}  // namespace dlcache

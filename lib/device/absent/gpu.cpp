#include "device/gpu.hpp"

#include "base/errors.hpp"

namespace dlcache {

std::shared_ptr<Gpu> open_gpu(int /*index*/) {
  fail("this dlcache was built without CUDA. Install it again with nvcc on the PATH");
}

}  // namespace dlcache

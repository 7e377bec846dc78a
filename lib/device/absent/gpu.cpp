#include "device/gpu.hpp"

#include "base/errors.hpp"

namespace dlcache {

std::shared_ptr<Gpu> open_gpu(int /*index*/) {
  fail("this copy of dlcache was built without CUDA. Reinstall it with nvcc on the PATH");
}

}  // namespace dlcache

#include "render/surface.hpp"

#include <array>
#include <vector>

#include "base/arrays.hpp"
#include "base/per_thread.hpp"

namespace dlcache {

struct Surface::Memory {
  using Idle = std::vector<std::unique_ptr<Memory>>;

  std::shared_ptr<std::byte> data;
  std::size_t size = 0;
};

Surface::Surface(DType dtype, std::int64_t height, std::int64_t width, std::int64_t channels) {
  // The last one used is the likeliest to be in the processor's cache.
  auto& idle = per_thread<Memory::Idle>();
  if (idle.empty()) {
    idle.push_back(std::make_unique<Memory>());
  }
  memory_.reset(idle.back().release());
  idle.pop_back();
  if (const std::size_t bytes = byte_size(dtype, std::array{height, width, channels});
      bytes > memory_->size) {
    memory_->data = allocate(bytes);
    memory_->size = bytes;
  }
  canvas_ = {memory_->data.get(),
             dtype,
             height,
             width,
             channels,
             width * channels * static_cast<std::int64_t>(size_of(dtype))};
}

void Surface::Recycle::operator()(Memory* memory) const {
  try {
    per_thread<Memory::Idle>().emplace_back(memory);
  } catch (const std::bad_alloc&) {
    delete memory;
  }
}

}  // namespace dlcache

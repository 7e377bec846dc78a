// An image in scratch memory, which it owns. Each thread reuses the memory of surfaces it destroys.
#pragma once

#include <memory>

#include "kernels/canvas.hpp"

namespace dlcache {

class Surface {
 public:
  /// The pixels are contiguous and uninitialised.
  Surface(DType dtype, std::int64_t height, std::int64_t width, std::int64_t channels);

  [[nodiscard]] const Canvas& canvas() const { return canvas_; }
  [[nodiscard]] PixelView view() const { return canvas_.view(); }

  /// Returns another uninitialised surface of the same size and dtype.
  [[nodiscard]] Surface empty_like() const {
    return {canvas_.dtype, canvas_.height, canvas_.width, canvas_.channels};
  }

 private:
  struct Memory;
  struct Recycle {
    void operator()(Memory* memory) const;
  };

  std::unique_ptr<Memory, Recycle> memory_;
  Canvas canvas_;
};

}  // namespace dlcache

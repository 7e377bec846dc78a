// Scratch pixels. Their memory is recycled within the thread that uses them.
#pragma once

#include <memory>

#include "kernels/canvas.hpp"

namespace dlcache {

class Surface {
 public:
  /// Dense and uninitialised.
  Surface(DType dtype, std::int64_t height, std::int64_t width, std::int64_t channels);

  [[nodiscard]] const Canvas& canvas() const { return canvas_; }
  [[nodiscard]] PixelView view() const { return canvas_.view(); }

  /// PartnerSampler of the same size and dtype.
  [[nodiscard]] Surface twin() const {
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

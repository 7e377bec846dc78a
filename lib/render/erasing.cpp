#include "render/erasing.hpp"

#include <cstring>
#include <vector>

#include "kernels/levels.hpp"
#include "kernels/noise.hpp"
#include "kernels/store_rows.hpp"
#include "render/surface.hpp"

namespace dlcache {

void erase(const ops::Erase& op, const Canvas& canvas) {
  const Canvas patch = canvas.crop(op.rows, op.columns);
  fill_pixels(patch, op.fill);
  if (!op.sigma.empty()) {
    add_noise(patch, 0, op.sigma[0], op.seed);
  }
}

const ops::Erase* as_unclipped_erasing(const PixelOp& op) {
  const auto* erasing = std::get_if<ops::Erase>(&op);
  return erasing != nullptr && erasing->unclipped ? erasing : nullptr;
}

void erase_unclipped(const ops::Erase& op, std::int64_t width, const PixelTarget& target) {
  const std::int64_t channels = std::ssize(op.fill);
  const std::int64_t planes = target.planar ? channels : 1;
  const auto value_bytes = static_cast<std::int64_t>(size_of(target.dtype));
  const std::int64_t pixel_bytes = value_bytes * channels / planes;
  const std::int64_t row_bytes = op.columns.size() * pixel_bytes;

  // Standard normal noise is given its mean and deviation by the target's own scale and bias.
  const Surface noise(DType::float32, op.rows.size(), op.columns.size(), channels);
  fill_pixels(noise.canvas(), std::vector(op.fill.size(), 0.0F));
  if (!op.sigma.empty()) {
    add_noise(noise.canvas(), 0, 1, op.seed);
  }
  std::vector<float> scale = op.sigma;
  std::vector<float> bias = op.fill;
  scale.resize(bias.size(), 0);
  for (std::size_t c = 0; c < target.scale.size(); ++c) {
    scale[c] *= target.scale[c];
    bias[c] = (bias[c] * target.scale[c]) + target.bias[c];
  }
  const Surface patch(target.dtype, op.rows.size(), op.columns.size(), channels);
  store_rows(noise.view(), 0,
             {patch.canvas().data, target.dtype, op.rows.size(), target.planar, scale, bias});

  const std::byte* from = patch.canvas().data;
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    for (std::int64_t y = op.rows.start; y < op.rows.stop; ++y, from += row_bytes) {
      const std::int64_t pixel = (((plane * target.height) + y) * width) + op.columns.start;
      std::memcpy(target.data + (pixel * pixel_bytes), from, static_cast<std::size_t>(row_bytes));
    }
  }
}

}  // namespace dlcache

#include "render/pixel_ops.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/blur.hpp"
#include "kernels/clahe.hpp"
#include "kernels/colour.hpp"
#include "kernels/levels.hpp"
#include "kernels/noise.hpp"
#include "kernels/rounding.hpp"
#include "kernels/sharpen.hpp"
#include "render/bending.hpp"
#include "render/erasing.hpp"
#include "render/image.hpp"
#include "render/layers.hpp"
#include "render/polygon_pasting.hpp"
#include "render/shared_pixels.hpp"

namespace dlcache {
namespace {

static_assert(ops::AdjustHsv::kMaxHueGain <= kMaxHueGain);

bool occurs(std::uint64_t count) { return count > 0; }

/// Returns the table that gives `result(level)` for each uint8 level.
template <typename Result>
LevelTable table_of(const Result& result) {
  LevelTable table = {};
  for (unsigned level = 0; level < table.size(); ++level) {
    table[level] = static_cast<std::uint8_t>(result(level));
  }
  return table;
}

void map_levels(const Canvas& image, const LevelTable& table) {
  look_up_levels(image, std::vector(static_cast<std::size_t>(image.channels), table));
}

/// Maps each channel through the table that `make_table` gives for its histogram.
template <typename MakeTable>
void map_by_histogram(const Canvas& image, const MakeTable& make_table) {
  std::vector<LevelCounts> counts(static_cast<std::size_t>(image.channels));
  std::vector<LevelTable> tables(counts.size());
  count_levels(image.view(), counts);
  std::ranges::transform(counts, tables.begin(), make_table);
  look_up_levels(image, tables);
}

/// Pillow leaves the brightest level out of the total, and OpenCV the darkest.
LevelTable equalizing_table(const LevelCounts& counts, transforms::Equalization method) {
  const bool pillow = method == transforms::Equalization::pillow;
  const std::uint64_t end = pillow ? *std::ranges::find_if(counts.rbegin(), counts.rend(), occurs)
                                   : *std::ranges::find_if(counts, occurs);
  const std::uint64_t total = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0}) - end;
  const std::uint64_t step = total / 255;
  LevelTable table = {};
  std::uint64_t below = 0;
  for (std::size_t level = 0; level < table.size(); below += counts[level++]) {
    std::uint64_t result = level;
    if (pillow && step > 0) {
      result = (below + (step / 2)) / step;
    } else if (!pillow && total > 0) {
      const auto reached = static_cast<float>(std::max(below + counts[level], end) - end);
      result = static_cast<std::uint64_t>(std::rint(reached * (255 / static_cast<float>(total))));
    }
    table[level] = static_cast<std::uint8_t>(std::min<std::uint64_t>(result, 255));
  }
  return table;
}

void run_op(const ops::ScaleLevels& op, Surface& image) {
  scale_levels(image.canvas(), op.gain, op.offset);
}

void run_op(const ops::AdjustContrast& op, Surface& image) {
  scale_levels(image.canvas(), op.factor,
               (1 - op.factor) * static_cast<float>(mean_gray(image.view())));
}

void run_op(const ops::AdjustSaturation& op, Surface& image) {
  if (image.canvas().channels == 3) {
    scale_chroma(image.canvas(), op.factor);
  }
}

HsvChange change_of(const ops::AdjustHsv& op) {
  return {op.hue, op.saturation, op.value, op.scales_hue};
}

void run_op(const ops::AdjustHsv& op, Surface& image) {
  if (image.canvas().channels == 3) {
    adjust_hsv(image.canvas(), change_of(op));
  } else {
    scale_levels(image.canvas(), op.value, 0);
  }
}

void run_op(const ops::ToGray& op, Surface& image) {
  run_op(ops::AdjustSaturation{0}, image);
  if (const PixelView gray = image.view(); gray.channels != op.channels) {
    Surface result(gray.dtype, gray.height, gray.width, op.channels);
    std::byte* out = result.canvas().data;
    for (std::int64_t i = 0; i < gray.height * gray.width; ++i) {
      out = std::fill_n(out, op.channels, gray.data[i * gray.channels]);
    }
    image = std::move(result);
  }
}

void run_op(const ops::Posterize& op, Surface& image) {
  map_levels(image.canvas(),
             table_of([&](unsigned level) { return level >> op.dropped_bits << op.dropped_bits; }));
}

void run_op(const ops::Solarize& op, Surface& image) {
  map_levels(image.canvas(),
             table_of([&](unsigned level) { return level >= op.threshold ? 255 - level : level; }));
}

void run_op(const ops::AutoContrast& /*op*/, Surface& image) {
  map_by_histogram(image.canvas(), [](const LevelCounts& seen) {
    const auto low = std::ranges::find_if(seen, occurs) - seen.begin();
    const auto high = seen.rend() - std::ranges::find_if(seen.rbegin(), seen.rend(), occurs) - 1;
    return table_of([&](std::int64_t level) {
      return high > low ? std::clamp<std::int64_t>((level - low) * 255 / (high - low), 0, 255)
                        : level;
    });
  });
}

void run_op(const ops::Equalize& op, Surface& image) {
  map_by_histogram(image.canvas(),
                   [&](const LevelCounts& counts) { return equalizing_table(counts, op.method); });
}

void run_op(const ops::SolarizeAdd& op, Surface& image) {
  map_levels(image.canvas(), table_of([&](unsigned level) {
               return level < 128 ? std::min(level + op.amount, 255U) : level;
             }));
}

void run_op(const ops::AdjustGamma& op, Surface& image) {
  const Canvas& canvas = image.canvas();
  const auto raised = [&, white = full_scale(canvas.dtype)](double value) {
    return std::copysign(std::pow(std::abs(value) / white, op.gamma) * white, value);
  };
  if (canvas.dtype == DType::uint8) {
    // The fraction is dropped, as Albumentations drops it.
    map_levels(canvas, table_of([&](unsigned level) { return raised(level) + 1e-9; }));
    return;
  }
  with_pixel_type(canvas.dtype, [&]<typename T>(T /*type*/) {
    for (T& value : std::span(canvas.row<T>(0), canvas.row<T>(canvas.height))) {
      value = to_pixel<T>(static_cast<float>(raised(value)));
    }
  });
}

void run_op(const ops::PermuteChannels& op, Surface& image) {
  const Canvas& canvas = image.canvas();
  const auto [first, second, third] = op.order;
  const std::uint8_t* end = canvas.row<std::uint8_t>(canvas.height);
  for (auto* pixel = canvas.row<std::uint8_t>(0); canvas.channels == 3 && pixel != end;
       pixel += 3) {
    const std::array values = {pixel[first], pixel[second], pixel[third]};
    std::ranges::copy(values, pixel);
  }
}

void run_op(const ops::EqualizeTiles& op, Surface& image) {
  clahe(image.canvas(), op.clip_limit, op.down, op.across);
}

void run_op(const ops::Sharpen& op, Surface& image) {
  Surface sharpened = image.empty_like();
  sharpen(image.view(), op.centre, op.outer, op.keeps_border, sharpened.canvas());
  image = std::move(sharpened);
}

void run_op(const ops::Remap& op, Surface& image) {
  Surface bent = image.empty_like();
  bend_pixels(op, image.view(), bent.canvas());
  image = std::move(bent);
}

void run_op(const ops::SeparableBlur& op, Surface& image) {
  Surface blurred = image.empty_like();
  blur(image.view(), op.down, op.across, blurred.canvas());
  image = std::move(blurred);
}

void run_op(const ops::AverageOffsets& op, Surface& image) {
  std::vector<Shift> shifts(op.offsets.size());
  std::ranges::transform(op.offsets, shifts.begin(), [](auto at) { return Shift{at[0], at[1]}; });
  Surface blurred = image.empty_like();
  average_shifts(image.view(), shifts, blurred.canvas());
  image = std::move(blurred);
}

void run_op(const ops::AddNoise& op, Surface& image) {
  add_noise(image.canvas(), op.mean, op.sigma, op.seed);
}

void run_op(const ops::Erase& op, Surface& image) { erase(op, image.canvas()); }

void run_op(const ops::Blend& op, Surface& image) {
  mix_pixels(image.canvas(), SharedPixels::rendered(*op.other)->view(), op.share);
}

void run_op(const ops::Paste& op, Surface& image) {
  render_image(*op.other, target_of(image.canvas().crop(op.rows, op.columns)));
}

void run_op(const ops::PastePolygons& op, Surface& image) { paste_polygons(op, image.canvas()); }

}  // namespace

bool apply_op_into(const PixelOp& op, const Surface& image, const PixelTarget& target) {
  const auto* hsv = std::get_if<ops::AdjustHsv>(&op);
  return hsv != nullptr && image.canvas().channels == 3 &&
         stream_adjusted_hsv(image.canvas(), change_of(*hsv), target);
}

void apply_op(const PixelOp& op, Surface& image) {
  std::visit([&](const auto& own) { run_op(own, image); }, op);
}

}  // namespace dlcache

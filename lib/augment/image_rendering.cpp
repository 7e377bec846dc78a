// Reading and drawing a image.
#include "augment/image_plan.hpp"
#include "augment/layer_rendering.hpp"
#include "augment/source_pixels.hpp"
#include "base/per_thread.hpp"
#include "base/stopwatch.hpp"
#include "kernels/levels.hpp"
#include "kernels/resample.hpp"

namespace dlcache {
namespace {

struct Tables {
  Taps rows, columns;
};

/// Calls `use` with a region of a source's pixels.
template <typename Use>
void with_pixels(const PixelSource& source, DType dtype, std::int64_t channels, Slice rows,
                 Slice columns, const Use& use) {
  if (source.earlier) {
    use(source.earlier->render().view().crop(rows, columns));
  } else {
    use(read_pixels(source.stored, dtype, channels, rows, columns));
  }
}

}  // namespace

std::size_t ImagePlan::read_ahead() const {
  std::size_t bytes = byte_size(dtype_, std::array{height_, width_, channels_}) * effects_.size();
  const auto read = [&](const PixelSource& source, Slice rows, Slice columns) {
    bytes += byte_size(dtype_, std::array{rows.size(), columns.size(), channels_});
    if (source.earlier) {
      bytes += source.earlier->read_ahead();
    } else {
      source.stored.read_ahead(region_of(source.stored, rows, columns));
    }
  };
  if (separable_) {
    read(separable_->source, separable_->y.source_bounds(), separable_->x.source_bounds());
  }
  for (const Layer& layer : layers_) {
    if (const auto seen = find_footprint(layer, height_, width_)) {
      read(layer.source, seen->source_rows, seen->source_columns);
    }
  }
  for (const Effect& effect : effects_) {
    bytes += effect.uses ? effect.uses->read_ahead() : 0;
  }
  return bytes;
}

void ImagePlan::render_separable(const Separable& axes, const PixelTarget& target) const {
  // An earlier pass needs the thread's tables too, so it is drawn before these are made.
  const std::optional<Surface> earlier =
      axes.source.earlier ? std::optional(axes.source.earlier->render()) : std::nullopt;
  auto& [rows, columns] = per_thread<Tables>();
  const Slice down = axes.y.build_taps(rows);
  const Slice across = axes.x.build_taps(columns);
  PixelView source = earlier ? earlier->view().crop(down, across)
                             : read_pixels(axes.source.stored, dtype_, channels_, down, across);
  if (!fill_.empty()) {
    tap_fill_border(rows, source.height);
    tap_fill_border(columns, source.width);
    source = with_border(source, fill_);
  }
  (axes.transposed ? resample_transposed : resample)(source, rows, columns, target);
}

Surface ImagePlan::render() const {
  const Timed moving(kGeometry);  // An effect may draw another image.
  Surface surface(dtype_, height_, width_, channels_);
  if (separable_) {
    render_separable(*separable_, target_of(surface.canvas()));
  } else if (!fill_.empty()) {
    fill_pixels(surface.canvas(), fill_);
  }
  for (const Layer& layer : layers_) {
    if (const auto seen = find_footprint(layer, height_, width_)) {
      with_pixels(layer.source, dtype_, channels_, seen->source_rows, seen->source_columns,
                  [&](const PixelView& pixels) {
                    render_layer(layer, *seen, pixels, bilinear_.value_or(false), surface.canvas());
                  });
    }
  }
  for (const Effect& effect : effects_) {
    const Timed timed(effect.name);
    effect.apply(surface);
  }
  return surface;
}

void ImagePlan::render(const PixelTarget& target) const {
  if (separable_ && effects_.empty()) {
    render_separable(*separable_, target);
  } else {
    const Surface surface = render();
    auto& [rows, columns] = per_thread<Tables>();
    Axis(height_).build_taps(rows);
    Axis(width_).build_taps(columns);
    resample(surface.view(), rows, columns, target);
  }
}

}  // namespace dlcache

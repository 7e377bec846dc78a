#include "render/image.hpp"

#include "base/per_thread.hpp"
#include "base/stopwatch.hpp"
#include "kernels/resample.hpp"
#include "render/axis_taps.hpp"
#include "render/layers.hpp"
#include "render/pixel_ops.hpp"
#include "render/source_pixels.hpp"

namespace dlcache {
namespace {

struct ImageTaps {
  Taps rows, columns;
};

/// Returns the other image that an operation reads, or null.
const ImagePass* other_image(const PixelOp& op) {
  return std::visit(
      [](const auto& own) -> const ImagePass* {
        if constexpr (requires { own.other; }) {
          return own.other.get();
        } else {
          return nullptr;
        }
      },
      op);
}

/// Renders the source's earlier pass, if it has one.
std::optional<Surface> render_earlier(const PixelSource& source) {
  return source.earlier ? std::optional(render_image(*source.earlier)) : std::nullopt;
}

SourcePixels open_pixels(const ImagePass& pass, const PixelSource& source,
                         const std::optional<Surface>& earlier, Slice rows, Slice columns) {
  return earlier ? SourcePixels(earlier->view(), rows, columns)
                 : SourcePixels(source.stored, pass.dtype, pass.channels, rows, columns);
}

void render_separable(const ImagePass& pass, const SeparableGeometry& geometry,
                      const PixelTarget& target) {
  // An earlier pass needs the thread's taps too, so it is rendered before these are built.
  const std::optional<Surface> earlier = render_earlier(geometry.source);
  auto& [rows, columns] = per_thread<ImageTaps>();
  const Slice down = build_taps(geometry.y, rows);
  const Slice across = build_taps(geometry.x, columns);
  SourcePixels pixels = open_pixels(pass, geometry.source, earlier, down, across);
  PixelRows source = pixels.rows();
  if (!pass.fill.empty()) {
    tap_fill_border(rows, down.size());
    tap_fill_border(columns, across.size());
    source = with_border(source.all(), pass.fill);
  }
  (geometry.transposed ? resample_transposed : resample)(source, rows, columns, target);
}

Surface render_geometry(const ImagePass& pass) {
  const Timed moving(kGeometry);  // The caller may be an operation, which is timed on its own.
  Surface surface(pass.dtype, pass.height, pass.width, pass.channels);
  if (pass.separable) {
    render_separable(pass, *pass.separable, target_of(surface.canvas()));
  } else if (!pass.fill.empty()) {
    fill_around(pass.layers, pass.fill, surface.canvas());
  }
  for (const Layer& layer : pass.layers) {
    if (const auto seen = find_footprint(layer, pass.height, pass.width)) {
      const std::optional<Surface> earlier = render_earlier(layer.source);
      SourcePixels pixels =
          open_pixels(pass, layer.source, earlier, seen->source_rows, seen->source_columns);
      render_layer(layer, *seen, pixels.rows(), pass.bilinear.value_or(false), surface.canvas());
    }
  }
  return surface;
}

}  // namespace

std::size_t request_reads(const ImagePass& pass) {
  std::size_t bytes =
      byte_size(pass.dtype, std::array{pass.height, pass.width, pass.channels}) * pass.ops.size();
  const auto request = [&](const PixelSource& source, Slice rows, Slice columns) {
    bytes += byte_size(pass.dtype, std::array{rows.size(), columns.size(), pass.channels});
    if (source.earlier) {
      bytes += request_reads(*source.earlier);
    } else {
      source.stored.read_ahead(region_of(source.stored, rows, columns));
    }
  };
  if (const auto& geometry = pass.separable) {
    request(geometry->source, source_bounds(geometry->y), source_bounds(geometry->x));
  }
  for (const Layer& layer : pass.layers) {
    if (const auto seen = find_footprint(layer, pass.height, pass.width)) {
      request(layer.source, seen->source_rows, seen->source_columns);
    }
  }
  for (const PlannedOp& planned : pass.ops) {
    const ImagePass* other = other_image(planned.op);
    bytes += other != nullptr ? request_reads(*other) : 0;
  }
  return bytes;
}

Surface render_image(const ImagePass& pass) {
  Surface surface = render_geometry(pass);
  for (const PlannedOp& planned : pass.ops) {
    const Timed timed(planned.transform);
    apply_op(planned.op, surface);
  }
  return surface;
}

void render_image(const ImagePass& pass, const PixelTarget& target) {
  if (pass.separable && pass.ops.empty()) {
    render_separable(pass, *pass.separable, target);
    return;
  }
  Surface surface = render_geometry(pass);
  for (const PlannedOp& planned : pass.ops) {
    const Timed timed(planned.transform);
    if (&planned == &pass.ops.back() && apply_op_into(planned.op, surface, target)) {
      return;
    }
    apply_op(planned.op, surface);
  }
  auto& [rows, columns] = per_thread<ImageTaps>();
  build_taps(Axis(pass.height), rows);
  build_taps(Axis(pass.width), columns);
  resample(surface.view(), rows, columns, target);
}

}  // namespace dlcache

#include "render/image.hpp"

#include "base/per_thread.hpp"
#include "base/stopwatch.hpp"
#include "kernels/resample.hpp"
#include "render/axis_taps.hpp"
#include "render/erasing.hpp"
#include "render/layers.hpp"
#include "render/pass_sources.hpp"
#include "render/pixel_ops.hpp"
#include "render/shared_pixels.hpp"
#include "render/source_pixels.hpp"

namespace dlcache {
namespace {

struct ImageTaps {
  Taps rows, columns;
};

/// Renders the source's earlier pass, if it has one.
std::shared_ptr<const Surface> render_earlier(const PixelSource& source) {
  return source.earlier ? SharedPixels::rendered(*source.earlier) : nullptr;
}

SourcePixels open_pixels(const ImagePass& pass, const PixelSource& source, const Surface* earlier,
                         Slice rows, Slice columns) {
  if (earlier != nullptr) {
    return SourcePixels(earlier->view().crop(rows, columns));
  }
  if (const auto& given = source.given) {
    PixelView all = {given->data.get(), pass.dtype, given->shape[0], given->shape[1],
                     pass.channels};
    all.stride = all.width * all.pixel_bytes();
    return SourcePixels(all.crop(rows, columns));
  }
  if (const auto shared = SharedPixels::decoded(source, rows, columns)) {
    return SourcePixels(*shared);
  }
  return {source.stored, pass.dtype, pass.channels, rows, columns};
}

void render_separable(const ImagePass& pass, const SeparableGeometry& geometry,
                      const PixelTarget& target) {
  // An earlier pass needs the thread's taps too, so it is rendered before these are built.
  const auto earlier = render_earlier(geometry.source);
  auto& [rows, columns] = per_thread<ImageTaps>();
  const Slice down = build_taps(geometry.y, rows);
  const Slice across = build_taps(geometry.x, columns);
  SourcePixels pixels = open_pixels(pass, geometry.source, earlier.get(), down, across);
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
    fill_around(pass, surface.canvas());
  }
  for (const Layer& layer : pass.layers) {
    if (const auto seen = find_footprint(layer, pass)) {
      const auto earlier = render_earlier(layer.source);
      SourcePixels pixels =
          open_pixels(pass, layer.source, earlier.get(), seen->source_rows, seen->source_columns);
      render_layer(layer, *seen, pixels.rows(), pass.filter.value_or(WarpFilter::nearest),
                   surface.canvas());
    }
  }
  return surface;
}

/// Renders the pass with only these of its operations.
void render_with(const ImagePass& pass, std::span<const PlannedOp> ops, const PixelTarget& target) {
  if (pass.separable && ops.empty()) {
    render_separable(pass, *pass.separable, target);
    return;
  }
  Surface surface = render_geometry(pass);
  for (const PlannedOp& planned : ops) {
    const Timed timed(planned.transform);
    if (&planned == &ops.back() && apply_op_into(planned.op, surface, target)) {
      return;
    }
    apply_op(planned.op, surface);
  }
  auto& [rows, columns] = per_thread<ImageTaps>();
  build_taps(Axis(pass.height), rows);
  build_taps(Axis(pass.width), columns);
  resample(surface.view(), rows, columns, target);
}

}  // namespace

std::size_t request_reads(const ImagePass& pass) {
  std::size_t bytes = 0;
  const auto request = [&](const PixelSource& source, const ImagePass& reader, Slice rows,
                           Slice columns) {
    bytes += byte_size(reader.dtype, std::array{rows.size(), columns.size(), reader.channels});
    bytes += byte_size(reader.dtype, std::array{reader.height, reader.width, reader.channels}) *
             reader.ops.size() / std::max<std::size_t>(reader.layers.size(), 1);
    if (!source.earlier && !source.given) {
      source.stored.read_ahead(region_of(source.stored, rows, columns));
    }
  };
  for_each_source(pass, std::cref(request));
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
  const std::span<const PlannedOp> all = pass.ops;
  std::size_t count = all.size();
  while (count > 0 && is_floating(target.dtype) &&
         as_unclipped_erasing(all[count - 1].op) != nullptr) {
    --count;
  }
  render_with(pass, all.first(count), target);
  for (const PlannedOp& planned : all.subspan(count)) {
    const Timed timed(planned.transform);
    erase_unclipped(*as_unclipped_erasing(planned.op), pass.width, target);
  }
}

}  // namespace dlcache

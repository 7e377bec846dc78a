#include "render/layers.hpp"

#include <algorithm>
#include <cmath>

#include "base/per_thread.hpp"
#include "kernels/levels.hpp"
#include "kernels/resample.hpp"
#include "kernels/warp.hpp"
#include "kernels/warp_cubic.hpp"
#include "render/step_taps.hpp"

namespace dlcache {
namespace {

/// A centre this near a limit is within it, so that rounding leaves no gap between two layers.
constexpr double kSlack = 1e-6;

/// The pixels of `all` whose centres lie from `low` to `high`.
Slice centres_between(double low, double high, Slice all) {
  const double start = std::clamp(std::ceil(low - 0.5 - kSlack), real(all.start), real(all.stop));
  const double stop = std::clamp(std::floor(high + 0.5 + kSlack), start, real(all.stop));
  return {static_cast<std::int64_t>(start), static_cast<std::int64_t>(stop)};
}

/// At least one pixel of `clip`, and all that taps from `low` to `high` read.
Slice tapped_between(double low, double high, Slice clip) {
  const double start = std::clamp(std::floor(low) - 1, real(clip.start), real(clip.stop - 1));
  const double stop = std::clamp(std::ceil(high) + 1, start + 1, real(clip.stop));
  return {static_cast<std::int64_t>(start), static_cast<std::int64_t>(stop)};
}

/// The columns of each of the footprint's rows that are within the limits, from its corner.
void find_spans(const Layer& layer, const Footprint& footprint, std::vector<Slice>& spans) {
  spans.clear();
  const Slice all = footprint.columns;
  for (std::int64_t y = footprint.rows.start; y < footprint.rows.stop; ++y) {
    double low = real(all.start);
    double high = real(all.stop);
    for (const HalfPlane& limit : layer.limits) {
      // A level limit has decided the rows already.
      const double edge = limit.a == 0 ? 0 : -limit({0, real(y) + 0.5}) / limit.a;
      low = limit.a > 0 ? std::max(low, edge) : low;
      high = limit.a < 0 ? std::min(high, edge) : high;
    }
    const Slice span = centres_between(low, high, all);
    spans.push_back({span.start - all.start, span.stop - all.start});
  }
}

/// Maps the footprint's pixels to those of its part of the source.
Matrix local_matrix(const Layer& layer, const Footprint& footprint) {
  return Matrix::shift(-real(footprint.source_columns.start), -real(footprint.source_rows.start)) *
         layer.to_source * Matrix::shift(real(footprint.columns.start), real(footprint.rows.start));
}

/// An upright layer is only scaled and shifted, and covers its whole footprint.
bool is_upright(const Layer& layer, const Footprint& footprint) {
  const auto level = [](const HalfPlane& limit) { return limit.a == 0 || limit.b == 0; };
  return local_matrix(layer, footprint).keeps_axes() && std::ranges::all_of(layer.limits, level);
}

}  // namespace

std::optional<Footprint> find_footprint(const Layer& layer, const ImagePass& pass) {
  const std::int64_t height = pass.height;
  const std::int64_t width = pass.width;
  const auto corners = Rect{0, 0, real(width), real(height)}.corners();
  std::vector<Point> outline(corners.begin(), corners.end());
  clip_outline(outline, layer.limits);
  const Rect shown = extent_of(outline);
  const Slice rows = centres_between(shown.top, shown.bottom, {0, height});
  const Slice columns = centres_between(shown.left, shown.right, {0, width});
  if (rows.size() == 0 || columns.size() == 0) {
    return std::nullopt;
  }
  std::ranges::transform(outline, outline.begin(), layer.to_source);
  const Rect read = extent_of(outline);
  const double more = pass.filter == WarpFilter::bicubic ? 1 : 0;
  return Footprint{rows, columns, tapped_between(read.top - more, read.bottom + more, layer.rows),
                   tapped_between(read.left - more, read.right + more, layer.columns)};
}

void fill_around(const ImagePass& pass, const Canvas& canvas) {
  auto& covered = per_thread<std::vector<Footprint>>();
  covered.clear();
  for (const Layer& layer : pass.layers) {
    if (const auto seen = find_footprint(layer, pass); seen && is_upright(layer, *seen)) {
      covered.push_back(*seen);
    }
  }
  std::ranges::sort(covered, {}, [](const Footprint& part) { return part.columns.start; });
  // No layer starts or ends within a strip.
  for (Slice strip = {0, 0}; strip.stop < canvas.height;) {
    strip = {strip.stop, canvas.height};
    for (const Footprint& part : covered) {
      for (const std::int64_t edge : {part.rows.start, part.rows.stop}) {
        strip.stop = edge > strip.start ? std::min(strip.stop, edge) : strip.stop;
      }
    }
    std::int64_t left = 0;
    const auto fill_up_to = [&](std::int64_t right) {
      if (right > left) {
        fill_pixels(canvas.crop(strip, {left, right}), pass.fill);
      }
    };
    for (const Footprint& part : covered) {
      if (part.rows.start <= strip.start && strip.start < part.rows.stop) {
        fill_up_to(part.columns.start);
        left = std::max(left, part.columns.stop);
      }
    }
    fill_up_to(canvas.width);
  }
}

void render_layer(const Layer& layer, const Footprint& footprint, const PixelRows& pixels,
                  WarpFilter filter, const Canvas& canvas) {
  struct Scratch {
    Taps rows, columns;
    std::vector<Slice> spans;
  };
  auto& [rows, columns, spans] = per_thread<Scratch>();
  const Canvas part = canvas.crop(footprint.rows, footprint.columns);
  const Matrix local = local_matrix(layer, footprint);
  const auto& m = local.m;
  if (is_upright(layer, footprint)) {
    // Several times as fast as a warp.
    line_taps(m[4] / m[8], m[5] / m[8], {0, 1, part.height}, pixels.shape().height, filter, rows);
    line_taps(m[0] / m[8], m[2] / m[8], {0, 1, part.width}, pixels.shape().width, filter, columns);
    resample(pixels, rows, columns, target_of(part));
  } else {
    find_spans(layer, footprint, spans);
    if (filter == WarpFilter::bicubic) {
      warp_cubic(pixels.all(), m, spans, part);
    } else {
      warp(pixels.all(), m, filter == WarpFilter::bilinear, spans, part);
    }
  }
}

PixelTarget target_of(const Canvas& canvas) {
  return {
      .data = canvas.data, .dtype = canvas.dtype, .height = canvas.height, .stride = canvas.stride};
}

}  // namespace dlcache

#include "plan/image_plan.hpp"

#include <algorithm>
#include <cmath>

namespace dlcache {
namespace {

using transforms::Interpolation;
using transforms::PaddingMode;

Slice pixels_under(double start, double stop) {
  return {std::llrint(std::floor(start + 1e-6)), std::llrint(std::ceil(stop - 1e-6))};
}

std::int64_t length_of(const PixelSource& source, std::size_t axis) {
  return source.given ? source.given->shape[axis] : source.stored.shape()[axis];
}

}  // namespace

ImagePlan::ImagePlan(const PixelSource& source, const Field& field)
    : pass_{length_of(source, 0), length_of(source, 1)}, kind_(field.kind) {
  const bool is_mask = kind_ == Kind::mask;
  pass_.dtype = is_mask ? DType::uint8 : field.dtype;
  pass_.channels = is_mask ? static_cast<std::int64_t>(size_of(field.dtype)) : field.shape[2];
  pass_.separable = {source, Axis(pass_.height), Axis(pass_.width)};
}

std::int64_t ImagePlan::channels() const {
  std::int64_t count = pass_.channels;
  for (const PlannedOp& planned : pass_.ops) {
    const auto* gray = std::get_if<ops::ToGray>(&planned.op);
    count = gray != nullptr ? gray->channels : count;
  }
  return count;
}

std::shared_ptr<const ImagePass> ImagePlan::release() && {
  const auto& geometry = pass_.separable;
  if (geometry && geometry->source.earlier && geometry->y.steps().empty() &&
      geometry->x.steps().empty() && !geometry->transposed && pass_.ops.empty()) {
    return geometry->source.earlier;
  }
  return std::make_shared<const ImagePass>(std::move(pass_));
}

void ImagePlan::share() {
  pass_.is_shared = true;
  end_pass();
}

bool ImagePlan::ops_depend_at_most_on(DependsOn limit) const {
  return std::ranges::all_of(pass_.ops,
                             [&](const PlannedOp& planned) { return planned.depends_on <= limit; });
}

bool ImagePlan::takes(PixelFill fill) const {
  return fill.empty() || pass_.fill.empty() || std::ranges::equal(fill, pass_.fill);
}

void ImagePlan::end_pass() {
  ImagePass next{pass_.height, pass_.width, pass_.dtype, channels()};
  next.separable = {{{}, std::make_shared<const ImagePass>(std::move(pass_))},
                    Axis(next.height),
                    Axis(next.width)};
  pass_ = std::move(next);
  resized_ = false;
}

bool ImagePlan::try_layers() {
  if (!pass_.separable) {
    return true;
  }
  const auto y = pass_.separable->y.as_linear_map();
  const auto x = pass_.separable->x.as_linear_map();
  if (!y || !x || (y->filter && x->filter && y->filter != x->filter)) {
    return false;
  }
  pass_.filter = y->filter ? y->filter : x->filter;
  resized_ = pass_.filter.has_value();
  const Matrix forward = (pass_.separable->transposed ? Matrix::transposition() : Matrix()) *
                         Matrix::shift(x->offset, y->offset) * Matrix::scale(x->scale, y->scale);
  Layer layer{pass_.separable->source,
              forward.inverse(),
              pixels_under(y->start, y->stop),
              pixels_under(x->start, x->stop),
              {}};
  for (const HalfPlane& side : sides_of({x->start, y->start, x->stop, y->stop})) {
    layer.limits.push_back(side.before(layer.to_source));
  }
  if (layer.rows.size() > 0 && layer.columns.size() > 0) {
    pass_.layers.push_back(std::move(layer));
  }
  pass_.separable.reset();
  return true;
}

void ImagePlan::move(const Matrix& forward, std::int64_t height, std::int64_t width) {
  const Matrix back = forward.inverse();
  for (Layer& layer : pass_.layers) {
    layer.to_source = layer.to_source * back;
    for (HalfPlane& limit : layer.limits) {
      limit = limit.before(back);
    }
  }
  pass_.height = height;
  pass_.width = width;
}

void ImagePlan::crop(Slice rows, Slice columns) {
  if (!ops_depend_at_most_on(DependsOn::pixel)) {
    end_pass();
  }
  if (pass_.separable) {
    pass_.separable->down().crop(rows.start, rows.size());
    pass_.separable->across().crop(columns.start, columns.size());
  } else if (pass_.filter.value_or(WarpFilter::nearest) == WarpFilter::nearest) {
    // A later resize must not read what is cropped away.
    for (Layer& layer : pass_.layers) {
      auto corners =
          Rect{real(columns.start), real(rows.start), real(columns.stop), real(rows.stop)}
              .corners();
      if (layer.to_source.m[6] == 0 && layer.to_source.m[7] == 0) {
        std::ranges::transform(corners, corners.begin(), layer.to_source);
        const Rect kept =
            extent_of(corners).intersection({real(layer.columns.start), real(layer.rows.start),
                                             real(layer.columns.stop), real(layer.rows.stop)});
        layer.rows = pixels_under(kept.top, kept.bottom);
        layer.columns = pixels_under(kept.left, kept.right);
      }
    }
    std::erase_if(pass_.layers, [](const Layer& layer) {
      return layer.rows.size() <= 0 || layer.columns.size() <= 0;
    });
  }
  move(Matrix::shift(-real(columns.start), -real(rows.start)), rows.size(), columns.size());
}

void ImagePlan::flip(bool vertically) {
  if (!ops_depend_at_most_on(DependsOn::histogram)) {
    end_pass();
  }
  if (pass_.separable) {
    (vertically ? pass_.separable->down() : pass_.separable->across()).flip();
  }
  move(Matrix::flip(vertically, real(pass_.height), real(pass_.width)), pass_.height, pass_.width);
}

void ImagePlan::pad(Slice rows, Slice columns, PaddingMode mode, PixelFill fill) {
  const bool constant = mode == PaddingMode::constant;
  if (!pass_.separable && constant) {
    warp(Matrix::shift(-real(columns.start), -real(rows.start)), rows.size(), columns.size(), {},
         fill);
    return;
  }
  if (!pass_.separable || !pass_.ops.empty() || (constant && !takes(fill))) {
    end_pass();
  }
  if (pass_.separable) {
    pass_.separable->down().pad(-rows.start, rows.stop - pass_.height, mode);
    pass_.separable->across().pad(-columns.start, columns.stop - pass_.width, mode);
  }
  pass_.fill = constant ? fill : pass_.fill;
  pass_.height = rows.size();
  pass_.width = columns.size();
}

void ImagePlan::resize(std::int64_t height, std::int64_t width, Interpolation interpolation,
                       bool antialias) {
  interpolation = is_image() ? interpolation : Interpolation::nearest_exact;
  const auto filter =
      as_warp(interpolation, antialias && (height < pass_.height || width < pass_.width));
  // Nearest resizing meets many ties, which a mirrored layer would break the other way.
  if (!pass_.ops.empty() ||
      (!pass_.separable && (filter != WarpFilter::bilinear || !takes(filter) || resized_))) {
    end_pass();
  }
  if (pass_.separable) {
    pass_.separable->down().resize(height, interpolation, antialias);
    pass_.separable->across().resize(width, interpolation, antialias);
  } else {
    pass_.filter = filter;
    resized_ = true;
  }
  move(Matrix::scale(real(width) / real(pass_.width), real(height) / real(pass_.height)), height,
       width);
}

void ImagePlan::rotate_axes(const Matrix& forward) {
  const auto& m = forward.m;
  if (pass_.separable) {
    pass_.separable->transposed = pass_.separable->transposed == forward.keeps_axes();
    if (m[0] + m[1] < 0) {
      pass_.separable->across().flip();
    }
    if (m[3] + m[4] < 0) {
      pass_.separable->down().flip();
    }
  }
}

void ImagePlan::warp(const Matrix& forward, std::int64_t height, std::int64_t width,
                     std::optional<WarpFilter> filter, PixelFill fill) {
  filter = is_image() ? filter : WarpFilter::nearest;
  const bool precedes_ops =
      pass_.ops.empty() || (fill.empty() && ops_depend_at_most_on(DependsOn::histogram));
  if (fill.empty() && (pass_.separable || !precedes_ops)) {
    if (!precedes_ops) {
      end_pass();
    }
    rotate_axes(forward);
    move(forward, height, width);
    return;
  }
  // Tried on a copy, since a pass that has to end is best left separable.
  ImagePlan layered = *this;
  if (precedes_ops && takes(fill) && layered.try_layers() && layered.takes(filter)) {
    *this = std::move(layered);
  } else {
    end_pass();
    try_layers();
  }
  const auto sides = sides_of({0, 0, real(pass_.width), real(pass_.height)});
  for (Layer& layer : pass_.layers) {
    layer.limits.insert(layer.limits.end(), sides.begin(), sides.end());
  }
  pass_.filter = filter ? filter : pass_.filter;
  pass_.fill = fill.empty() ? pass_.fill : fill;
  move(forward, height, width);
}

void ImagePlan::merge(ImagePlan other) {
  pass_.filter = std::max(pass_.filter, other.pass_.filter);  // The smoother of the two.
  resized_ |= other.resized_;
  std::ranges::move(other.pass_.layers, std::back_inserter(pass_.layers));
}

}  // namespace dlcache

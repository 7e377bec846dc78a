// Folding steps into a image. picture_drawing.cpp has the rest.
#include "augment/image_plan.hpp"

#include <algorithm>
#include <cmath>

namespace dlcache {
namespace {

using transforms::Interpolation;
using transforms::PaddingMode;

Slice pixels_under(double start, double stop) {
  return {std::llrint(std::floor(start + 1e-6)), std::llrint(std::ceil(stop - 1e-6))};
}

}  // namespace

ImagePlan::ImagePlan(const StoredValue& stored, DType dtype, std::int64_t channels)
    : height_(stored.shape()[0]),
      width_(stored.shape()[1]),
      dtype_(dtype),
      channels_(channels),
      separable_({{stored}, Axis(height_), Axis(width_)}) {}

std::int64_t ImagePlan::channels() const {
  std::int64_t count = channels_;
  for (const Effect& effect : effects_) {
    count = effect.channels > 0 ? effect.channels : count;
  }
  return count;
}

bool ImagePlan::effects_allow(Effect::Reach reach) const {
  return std::ranges::all_of(effects_, [&](const Effect& effect) { return effect.reach <= reach; });
}

bool ImagePlan::takes(Fill fill) const {
  return fill.empty() || fill_.empty() || std::ranges::equal(fill, fill_);
}

void ImagePlan::end_pass() {
  const auto earlier = std::make_shared<const ImagePlan>(*this);
  channels_ = channels();
  separable_ = {{{}, earlier}, Axis(height_), Axis(width_)};
  layers_.clear();
  effects_.clear();
  bilinear_.reset();
  resized_ = false;
  fill_ = {};
}

bool ImagePlan::try_layers() {
  if (!separable_) {
    return true;
  }
  const auto y = separable_->y.as_line();
  const auto x = separable_->x.as_line();
  if (!y || !x || (y->bilinear && x->bilinear && y->bilinear != x->bilinear)) {
    return false;
  }
  bilinear_ = y->bilinear ? y->bilinear : x->bilinear;
  resized_ = bilinear_.has_value();
  const Matrix forward = (separable_->transposed ? Matrix::transposition() : Matrix()) *
                         Matrix::shift(x->offset, y->offset) * Matrix::scale(x->scale, y->scale);
  Layer layer{separable_->source,
              forward.inverse(),
              pixels_under(y->start, y->stop),
              pixels_under(x->start, x->stop),
              {}};
  for (const HalfPlane& side : sides_of({x->start, y->start, x->stop, y->stop})) {
    layer.limits.push_back(side.before(layer.to_source));
  }
  if (layer.rows.size() > 0 && layer.columns.size() > 0) {
    layers_.push_back(std::move(layer));
  }
  separable_.reset();
  return true;
}

void ImagePlan::move(const Matrix& forward, std::int64_t height, std::int64_t width) {
  const Matrix back = forward.inverse();
  for (Layer& layer : layers_) {
    layer.to_source = layer.to_source * back;
    for (HalfPlane& limit : layer.limits) {
      limit = limit.before(back);
    }
  }
  height_ = height;
  width_ = width;
}

void ImagePlan::crop(Slice rows, Slice columns) {
  if (!effects_allow(Effect::Reach::pixel)) {
    end_pass();
  }
  if (separable_) {
    separable_->down().crop(rows.start, rows.size());
    separable_->across().crop(columns.start, columns.size());
  } else if (!bilinear_.value_or(false)) {
    // A later resize must not read what is cropped away.
    for (Layer& layer : layers_) {
      auto corners =
          Rect{real(columns.start), real(rows.start), real(columns.stop), real(rows.stop)}
              .corners();
      if (layer.to_source.m[6] == 0 && layer.to_source.m[7] == 0) {
        std::ranges::transform(corners, corners.begin(), layer.to_source);
        const Rect kept =
            extent_of(corners).within({real(layer.columns.start), real(layer.rows.start),
                                       real(layer.columns.stop), real(layer.rows.stop)});
        layer.rows = pixels_under(kept.top, kept.bottom);
        layer.columns = pixels_under(kept.left, kept.right);
      }
    }
    std::erase_if(layers_, [](const Layer& layer) {
      return layer.rows.size() <= 0 || layer.columns.size() <= 0;
    });
  }
  move(Matrix::shift(-real(columns.start), -real(rows.start)), rows.size(), columns.size());
}

void ImagePlan::flip(bool vertically) {
  if (!effects_allow(Effect::Reach::histogram)) {
    end_pass();
  }
  if (separable_) {
    (vertically ? separable_->down() : separable_->across()).flip();
  }
  move(Matrix::flip(vertically, real(height_), real(width_)), height_, width_);
}

void ImagePlan::pad(Slice rows, Slice columns, PaddingMode mode, Fill fill) {
  const bool constant = mode == PaddingMode::constant;
  if (!separable_ && constant) {
    warp(Matrix::shift(-real(columns.start), -real(rows.start)), rows.size(), columns.size(), {},
         fill);
    return;
  }
  if (!separable_ || !effects_.empty() || (constant && !takes(fill))) {
    end_pass();
  }
  if (separable_) {
    separable_->down().pad(-rows.start, rows.stop - height_, mode);
    separable_->across().pad(-columns.start, columns.stop - width_, mode);
  }
  fill_ = constant ? fill : fill_;
  height_ = rows.size();
  width_ = columns.size();
}

void ImagePlan::resize(std::int64_t height, std::int64_t width, Interpolation interpolation,
                       bool antialias) {
  const auto bilinear = as_warp(interpolation, antialias && (height < height_ || width < width_));
  // Nearest resizing meets many ties, which a mirrored layer would break the other way.
  if (!effects_.empty() || (!separable_ && (bilinear != true || !takes(bilinear) || resized_))) {
    end_pass();
  }
  if (separable_) {
    separable_->down().resize(height, interpolation, antialias);
    separable_->across().resize(width, interpolation, antialias);
  } else {
    bilinear_ = bilinear;
    resized_ = true;
  }
  move(Matrix::scale(real(width) / real(width_), real(height) / real(height_)), height, width);
}

void ImagePlan::rotate_axes(const Matrix& forward) {
  const auto& m = forward.m;
  if (separable_) {
    separable_->transposed = separable_->transposed == forward.keeps_axes();
    if (m[0] + m[1] < 0) {
      separable_->across().flip();
    }
    if (m[3] + m[4] < 0) {
      separable_->down().flip();
    }
  }
}

void ImagePlan::warp(const Matrix& forward, std::int64_t height, std::int64_t width,
                     std::optional<bool> bilinear, Fill fill) {
  const bool follows_effects =
      effects_.empty() || (fill.empty() && effects_allow(Effect::Reach::histogram));
  if (fill.empty() && (separable_ || !follows_effects)) {
    if (!follows_effects) {
      end_pass();
    }
    rotate_axes(forward);
    move(forward, height, width);
    return;
  }
  // Tried on a copy, since a pass that has to end is best left separable.
  ImagePlan layered = *this;
  if (follows_effects && takes(fill) && layered.try_layers() && layered.takes(bilinear)) {
    *this = std::move(layered);
  } else {
    end_pass();
    try_layers();
  }
  const auto sides = sides_of({0, 0, real(width_), real(height_)});
  for (Layer& layer : layers_) {
    layer.limits.insert(layer.limits.end(), sides.begin(), sides.end());
  }
  bilinear_ = bilinear ? bilinear : bilinear_;
  fill_ = fill.empty() ? fill_ : fill;
  move(forward, height, width);
}

void ImagePlan::merge(ImagePlan other) {
  bilinear_ = std::max(bilinear_, other.bilinear_);  // Bilinear, if either needs it.
  resized_ |= other.resized_;
  std::ranges::move(other.layers_, std::back_inserter(layers_));
}

}  // namespace dlcache

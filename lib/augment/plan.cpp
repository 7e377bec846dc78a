#include "augment/plan.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace dlcache {

void Plan::follow(const Matrix& forward) {
  matrix = forward * matrix;
  labels.move(forward);
}

void Plan::cut_out(const std::array<Slice, 2>& window, const Fills& fills) {
  const auto [rows, columns] = window;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    ImagePlan& image = parts[i].image;
    const Slice down = {std::max<std::int64_t>(rows.start, 0), std::min(rows.stop, image.height())};
    const Slice across = {std::max<std::int64_t>(columns.start, 0),
                          std::min(columns.stop, image.width())};
    image.crop(down, across);
    if (down != rows || across != columns) {
      image.pad({rows.start - down.start, rows.stop - down.start},
                {columns.start - across.start, columns.stop - across.start},
                transforms::PaddingMode::constant, fills[i]);
    }
  }
  follow(Matrix::shift(real(-columns.start), real(-rows.start)));
  labels.clip({0, 0, real(columns.size()), real(rows.size())});
}

void Plan::crop(std::int64_t top, std::int64_t left, std::int64_t height, std::int64_t width) {
  if (height == this->height() && width == this->width()) {
    return;
  }
  for (Entry& part : parts) {
    part.image.crop({top, top + height}, {left, left + width});
  }
  follow(Matrix::shift(static_cast<double>(-left), static_cast<double>(-top)));
  labels.clip(frame());
}

void Plan::flip(bool vertically) {
  for (Entry& part : parts) {
    part.image.flip(vertically);
  }
  follow(Matrix::flip(vertically, frame().bottom, frame().right));
}

void Plan::pad(std::int64_t left, std::int64_t top, std::int64_t right, std::int64_t bottom,
               transforms::PaddingMode mode, const Fills& fills) {
  if (left + top + right + bottom == 0) {
    return;
  }
  const Slice rows = {-top, height() + bottom};
  const Slice columns = {-left, width() + right};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].image.pad(rows, columns, mode, fills[i]);
  }
  follow(Matrix::shift(static_cast<double>(left), static_cast<double>(top)));
}

void Plan::pad_to(std::int64_t height, std::int64_t width, bool centered,
                  transforms::PaddingMode mode, const Fills& fills) {
  const std::int64_t rows = std::max<std::int64_t>(height - this->height(), 0);
  const std::int64_t columns = std::max<std::int64_t>(width - this->width(), 0);
  const std::int64_t top = centered ? rows / 2 : 0;
  const std::int64_t left = centered ? columns / 2 : 0;
  pad(left, top, columns - left, rows - top, mode, fills);
}

void Plan::resize(std::int64_t height, std::int64_t width, transforms::Interpolation interpolation,
                  bool antialias) {
  if (height == this->height() && width == this->width()) {
    return;
  }
  follow(Matrix::scale(static_cast<double>(width) / frame().right,
                       static_cast<double>(height) / frame().bottom));
  for (Entry& part : parts) {
    part.image.resize(height, width,
                      part.is_mask ? transforms::Interpolation::nearest_exact : interpolation,
                      antialias);
  }
}

void Plan::warp(const Matrix& forward, std::int64_t height, std::int64_t width,
                std::optional<bool> bilinear, const Fills& fills) {
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i].image.warp(forward, height, width, parts[i].is_mask ? false : bilinear,
                        fills.empty() ? ImagePlan::Fill() : fills[i]);
  }
  follow(forward);
  if (!fills.empty()) {
    labels.clip(frame());
  }
}

void Plan::add(const Effect& effect) {
  for (Entry& part : parts) {
    if (!part.is_mask) {
      part.image.add(effect);
    }
  }
}

void Plan::name_effects(std::string_view transform) {
  for (Entry& part : parts) {
    part.image.name_effects(transform);
  }
}

void Plan::require_size_of(const Plan& other, std::string_view transform) const {
  if (height() != other.height() || width() != other.width()) {
    fail(
        "{} needs samples of one size, but has the heights and widths ({}, {}) and ({}, {}). Put a "
        "crop or Resize((height, width)) before it",
        transform, height(), width(), other.height(), other.width());
  }
}

}  // namespace dlcache

#include "plan/branch_plan.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace dlcache {

void BranchPlan::follow(const Matrix& forward) {
  matrix = forward * matrix;
  labels.move(forward);
}

void BranchPlan::crop_to_window(const std::array<Slice, 2>& window, const Fills& fills) {
  const auto [rows, columns] = window;
  for (std::size_t i = 0; i < images.size(); ++i) {
    ImagePlan& image = images[i];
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

void BranchPlan::crop(std::int64_t top, std::int64_t left, std::int64_t height,
                      std::int64_t width) {
  if (top < 0 || left < 0 || height < 1 || width < 1 || top + height > this->height() ||
      left + width > this->width()) {
    fail("{} cannot crop {}x{} pixels at ({}, {}) from an image of {}x{}", transform, width, height,
         left, top, this->width(), this->height());
  }
  if (height == this->height() && width == this->width()) {
    return;
  }
  for (ImagePlan& image : images) {
    image.crop({top, top + height}, {left, left + width});
  }
  follow(Matrix::shift(static_cast<double>(-left), static_cast<double>(-top)));
  labels.clip(frame());
}

void BranchPlan::flip(bool vertically) {
  for (ImagePlan& image : images) {
    image.flip(vertically);
  }
  follow(Matrix::flip(vertically, frame().bottom, frame().right));
}

void BranchPlan::pad(std::int64_t left, std::int64_t top, std::int64_t right, std::int64_t bottom,
                     transforms::PaddingMode mode, const Fills& fills) {
  if (left + top + right + bottom == 0) {
    return;
  }
  const Slice rows = {-top, height() + bottom};
  const Slice columns = {-left, width() + right};
  for (std::size_t i = 0; i < images.size(); ++i) {
    images[i].pad(rows, columns, mode, fills[i]);
  }
  follow(Matrix::shift(static_cast<double>(left), static_cast<double>(top)));
}

void BranchPlan::pad_to(std::int64_t height, std::int64_t width, bool centered,
                        transforms::PaddingMode mode, const Fills& fills) {
  const std::int64_t rows = std::max<std::int64_t>(height - this->height(), 0);
  const std::int64_t columns = std::max<std::int64_t>(width - this->width(), 0);
  const std::int64_t top = centered ? rows / 2 : 0;
  const std::int64_t left = centered ? columns / 2 : 0;
  pad(left, top, columns - left, rows - top, mode, fills);
}

void BranchPlan::resize(std::int64_t height, std::int64_t width,
                        transforms::Interpolation interpolation, bool antialias) {
  if (height == this->height() && width == this->width()) {
    return;
  }
  follow(Matrix::scale(static_cast<double>(width) / frame().right,
                       static_cast<double>(height) / frame().bottom));
  for (ImagePlan& image : images) {
    image.resize(height, width, interpolation, antialias);
  }
}

void BranchPlan::warp(const Matrix& forward, std::int64_t height, std::int64_t width,
                      std::optional<bool> bilinear, const Fills& fills) {
  for (std::size_t i = 0; i < images.size(); ++i) {
    images[i].warp(forward, height, width, bilinear, fills.empty() ? PixelFill() : fills[i]);
  }
  follow(forward);
  if (!fills.empty()) {
    labels.clip(frame());
  }
}

void BranchPlan::add(const PixelOp& op, DependsOn at_least) {
  for (ImagePlan& image : images) {
    if (!image.is_mask()) {
      image.add({op, std::max(depends_on(op), at_least), transform});
    }
  }
}

void BranchPlan::require_size_of(const BranchPlan& other) const {
  if (height() != other.height() || width() != other.width()) {
    fail(
        "{} needs samples of one size, but has the heights and widths ({}, {}) and ({}, {}). Put a "
        "crop or Resize((height, width)) before it",
        transform, height(), width(), other.height(), other.width());
  }
}

}  // namespace dlcache

#include "plan/branch_plan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"

namespace dlcache {

Slice at_scale_of(const ImagePlan& image, Slice range) {
  return {range.start * image.scale, range.stop * image.scale};
}

void BranchPlan::follow(const Matrix& forward) {
  matrix = forward * matrix;
  labels.move(forward);
}

void BranchPlan::crop_to_window(const std::array<Slice, 2>& window, const Fills& fills) {
  for (std::size_t i = 0; i < images.size(); ++i) {
    ImagePlan& image = images[i];
    const Slice rows = at_scale_of(image, window[0]);
    const Slice columns = at_scale_of(image, window[1]);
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
  const auto [rows, columns] = window;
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
    image.crop(at_scale_of(image, {top, top + height}), at_scale_of(image, {left, left + width}));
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
    ImagePlan& image = images[i];
    if (mode == transforms::PaddingMode::reflect && image.scale > 1) {
      fail(
          "{} cannot use reflect padding on images of different sizes, because their padding would "
          "not line up. Use padding_mode=\"symmetric\"",
          transform);
    }
    image.pad(at_scale_of(image, rows), at_scale_of(image, columns), mode, fills[i]);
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
    image.resize(height * image.scale, width * image.scale, interpolation, antialias);
  }
}

void BranchPlan::rescale(double factor, transforms::Interpolation interpolation, bool antialias) {
  const auto scaled = [&](std::int64_t side) {
    return std::max<std::int64_t>(static_cast<std::int64_t>(real(side) * factor), 1);
  };
  resize(scaled(height()), scaled(width()), interpolation, antialias);
}

void BranchPlan::warp(const Matrix& forward, std::int64_t height, std::int64_t width,
                      std::optional<WarpFilter> filter, const Fills& fills) {
  for (std::size_t i = 0; i < images.size(); ++i) {
    const std::int64_t scale = images[i].scale;
    Matrix own = forward;
    own.m[2] *= real(scale);
    own.m[5] *= real(scale);
    own.m[6] /= real(scale);
    own.m[7] /= real(scale);
    images[i].warp(own, height * scale, width * scale, filter,
                   fills.empty() ? PixelFill() : fills[i]);
  }
  follow(forward);
  if (!fills.empty()) {
    labels.clip(frame());
  }
}

void BranchPlan::project(const Matrix& forward, double growth, std::int64_t height,
                         std::int64_t width, WarpFilter filter, const Fills& fills) {
  Labels own = std::exchange(labels, {});
  warp(forward, height, width, filter, fills);
  labels = std::move(own);
  labels.project(forward, growth);
  labels.clip(frame());
}

void BranchPlan::bend(Mesh mesh, bool bilinear, const Fills& fills) {
  constexpr double kLongestEdge = 8;
  labels.bend([&](Point p) { return mesh.to_output(p); },
              std::clamp<double>(mesh.xs[1] - mesh.xs[0], 2, kLongestEdge));
  labels.clip(frame());
  const auto shared = std::make_shared<const Mesh>(std::move(mesh));
  for (std::size_t i = 0; ImagePlan& image : images) {
    const auto own =
        image.scale == 1
            ? shared
            : std::make_shared<const Mesh>(shared->enlarged(static_cast<float>(image.scale)));
    add(image, ops::Remap{own, bilinear && image.is_image(), fills[i++]});
  }
}

void BranchPlan::blend(BranchPlan other, double share) {
  labels.join(other.labels, share);
  for (std::size_t i = 0; i < images.size(); ++i) {
    add(images[i], ops::Blend{std::move(other.images[i]).release(), static_cast<float>(share)});
  }
}

void BranchPlan::paste(BranchPlan other, Slice rows, Slice columns) {
  if (rows.size() <= 0 || columns.size() <= 0) {
    return;
  }
  const Rect patch = {real(columns.start), real(rows.start), real(columns.stop), real(rows.stop)};
  labels.cover(patch);
  other.labels.clip(patch);
  labels.join(other.labels, patch.area() / frame().area());
  paste_pixels(std::move(other.images), rows, columns);
}

void BranchPlan::paste_pixels(std::vector<ImagePlan> others, Slice rows, Slice columns) {
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Slice down = at_scale_of(images[i], rows);
    const Slice across = at_scale_of(images[i], columns);
    others[i].crop(down, across);
    add(images[i], ops::Paste{std::move(others[i]).release(), down, across});
  }
}

void BranchPlan::paste_instances(BranchPlan other, double margin) {
  labels.join(other.labels, 0);
  std::vector<Point> points;
  for (const Vertex& vertex : other.labels.first(Kind::polygons)->as<Vertex>()) {
    points.push_back({vertex.x, vertex.y});
  }
  const Rect extent = extent_of(points);
  const Rect patch =
      frame().intersection({std::floor(extent.left - margin), std::floor(extent.top - margin),
                            std::ceil(extent.right + margin), std::ceil(extent.bottom + margin)});
  if (points.empty() || patch.empty()) {
    return;
  }
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Slice rows = at_scale_of(images[i], {std::llrint(patch.top), std::llrint(patch.bottom)});
    const Slice columns =
        at_scale_of(images[i], {std::llrint(patch.left), std::llrint(patch.right)});
    const double scale = real(images[i].scale);
    auto outlines = std::make_shared<Labels>(other.labels);
    outlines->move(Matrix::scale(scale, scale) * Matrix::shift(-patch.left, -patch.top));
    other.images[i].crop(rows, columns);
    add(images[i], ops::PastePolygons{std::move(other.images[i]).release(), rows, columns,
                                      std::move(outlines), margin * scale});
  }
}

void BranchPlan::add(const PixelOp& op, DependsOn at_least) {
  for (ImagePlan& image : images) {
    if (image.is_image()) {
      image.add({op, std::max(depends_on(op), at_least), transform});
    }
  }
}

void BranchPlan::measure_scales() {
  for (ImagePlan& image : images) {
    image.scale = image.height() / height();
    if (image.height() != image.scale * height() || image.width() != image.scale * width()) {
      fail(
          "after {}, the first image has the height and width ({}, {}), but another image or mask "
          "has ({}, {}). A transform must resize all images and masks of a sample together",
          transform, height(), width(), image.height(), image.width());
    }
  }
}

void BranchPlan::require_size_of(const BranchPlan& other) const {
  if (height() != other.height() || width() != other.width()) {
    fail(
        "{} needs samples of the same size, but got the heights and widths ({}, {}) and ({}, {}). "
        "Put a crop or Resize((height, width)) before it",
        transform, height(), width(), other.height(), other.width());
  }
  require_scales_of(other);
}

void BranchPlan::require_scales_of(const BranchPlan& other) const {
  if (!std::ranges::equal(images, other.images, {}, &ImagePlan::scale, &ImagePlan::scale)) {
    fail(
        "{} cannot combine these samples, because the size ratio between their image fields is not "
        "the same in each",
        transform);
  }
}

}  // namespace dlcache

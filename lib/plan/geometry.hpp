// Points, matrices and outlines, in coordinates where pixel i covers [i, i + 1).
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace dlcache {

inline double real(std::int64_t value) { return static_cast<double>(value); }

struct Point {
  double x = 0;
  double y = 0;
};

struct Rect {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  [[nodiscard]] double width() const { return right - left; }
  [[nodiscard]] double height() const { return bottom - top; }
  [[nodiscard]] bool empty() const { return !(right > left) || !(bottom > top); }
  [[nodiscard]] double area() const { return empty() ? 0 : width() * height(); }
  [[nodiscard]] bool contains(Point p) const {
    return p.x >= left && p.x <= right && p.y >= top && p.y <= bottom;
  }
  [[nodiscard]] std::array<Point, 4> corners() const {
    return {{{left, top}, {right, top}, {right, bottom}, {left, bottom}}};
  }
  [[nodiscard]] Rect intersection(const Rect& other) const;
};

/// Returns the bounding box of the points, which is empty if there are none.
Rect extent_of(std::span<const Point> points);

/// A 3×3 affine or perspective transform, stored row by row. `a * b` applies b first.
struct Matrix {
  std::array<double, 9> m = {1, 0, 0, 0, 1, 0, 0, 0, 1};

  static Matrix shift(double x, double y) { return {{1, 0, x, 0, 1, y, 0, 0, 1}}; }
  static Matrix scale(double x, double y) { return {{x, 0, 0, 0, y, 0, 0, 0, 1}}; }

  static Matrix transposition() { return {{0, 1, 0, 1, 0, 0, 0, 0, 1}}; }

  /// Returns the transform that mirrors an image of this size onto itself.
  static Matrix flip(bool vertically, double height, double width) {
    return vertically ? shift(0, height) * scale(1, -1) : shift(width, 0) * scale(-1, 1);
  }

  /// Returns a rotation about the origin that looks clockwise in an image. Quarter turns are exact.
  static Matrix rotation(double degrees);

  /// Returns the transform that maps the unit square's corners, in `Rect::corners` order, to these.
  static Matrix from_unit_square(const std::array<Point, 4>& corners);

  [[nodiscard]] Matrix operator*(const Matrix& first) const;
  [[nodiscard]] Point operator()(Point p) const;
  [[nodiscard]] Matrix inverse() const;

  /// Returns the factor by which areas near a point are scaled. It is negative where the matrix
  /// mirrors, or where the point lies beyond the horizon of a perspective transform.
  [[nodiscard]] double magnification(Point p) const;

  /// Returns whether the matrix only scales, flips and shifts.
  [[nodiscard]] bool keeps_axes() const { return m[1] == 0 && m[3] == 0 && m[6] == 0 && m[7] == 0; }
};

/// The points where a x + b y + c is not negative.
struct HalfPlane {
  double a = 0;
  double b = 0;
  double c = 0;

  [[nodiscard]] double operator()(Point p) const { return (a * p.x) + (b * p.y) + c; }

  /// Returns the half-plane of the points that `matrix` maps into this one.
  [[nodiscard]] HalfPlane before(const Matrix& matrix) const;
};

std::array<HalfPlane, 4> sides_of(const Rect& rect);

/// Keeps the part of a closed outline that lies in all the half-planes. If that leaves several
/// pieces, they stay joined by edges along the cut, which enclose no area.
void clip_outline(std::vector<Point>& outline, std::span<const HalfPlane> limits);

/// Returns a closed outline with points added along each edge that is longer than `step`. The
/// step of a very long outline is longer, so that it gains at most a few thousand points.
std::vector<Point> subdivide(std::span<const Point> outline, double step);

/// Returns whether the point is inside a closed outline, by the even-odd rule.
bool encloses(std::span<const Point> outline, Point p);

}  // namespace dlcache

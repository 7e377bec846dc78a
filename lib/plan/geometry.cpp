#include "plan/geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace dlcache {
namespace {

double determinant(const std::array<double, 9>& m) {
  return (m[0] * ((m[4] * m[8]) - (m[5] * m[7]))) - (m[1] * ((m[3] * m[8]) - (m[5] * m[6]))) +
         (m[2] * ((m[3] * m[7]) - (m[4] * m[6])));
}

}  // namespace

Rect Rect::intersection(const Rect& other) const {
  return {std::max(left, other.left), std::max(top, other.top), std::min(right, other.right),
          std::min(bottom, other.bottom)};
}

Rect extent_of(std::span<const Point> points) {
  Rect extent = points.empty() ? Rect() : Rect{points[0].x, points[0].y, points[0].x, points[0].y};
  for (const Point p : points) {
    extent = {std::min(extent.left, p.x), std::min(extent.top, p.y), std::max(extent.right, p.x),
              std::max(extent.bottom, p.y)};
  }
  return extent;
}

Matrix Matrix::rotation(double degrees) {
  double cosine = std::cos(degrees * std::numbers::pi / 180);
  double sine = std::sin(degrees * std::numbers::pi / 180);
  if (std::fmod(degrees, 90) == 0) {
    cosine = std::round(cosine);
    sine = std::round(sine);
  }
  return {{cosine, -sine, 0, sine, cosine, 0, 0, 0, 1}};
}

Matrix Matrix::from_unit_square(const std::array<Point, 4>& corners) {
  // The weights of the second and fourth corners are those that put the third in its place.
  const auto& [p, q, r, s] = corners;
  const Point gap = {p.x - q.x + r.x - s.x, p.y - q.y + r.y - s.y};
  const Point one = {q.x - r.x, q.y - r.y};
  const Point two = {s.x - r.x, s.y - r.y};
  const double area = (one.x * two.y) - (one.y * two.x);
  const double g = ((gap.x * two.y) - (gap.y * two.x)) / area;
  const double h = ((one.x * gap.y) - (one.y * gap.x)) / area;
  return {{(q.x * (1 + g)) - p.x, (s.x * (1 + h)) - p.x, p.x, (q.y * (1 + g)) - p.y,
           (s.y * (1 + h)) - p.y, p.y, g, h, 1}};
}

Matrix Matrix::operator*(const Matrix& first) const {
  Matrix product;
  for (std::size_t i = 0; i < 9; ++i) {
    const std::size_t column = i % 3;
    const std::size_t row = i - column;
    product.m[i] = (m[row] * first.m[column]) + (m[row + 1] * first.m[column + 3]) +
                   (m[row + 2] * first.m[column + 6]);
  }
  return product;
}

Point Matrix::operator()(Point p) const {
  const double w = (m[6] * p.x) + (m[7] * p.y) + m[8];
  return {((m[0] * p.x) + (m[1] * p.y) + m[2]) / w, ((m[3] * p.x) + (m[4] * p.y) + m[5]) / w};
}

Matrix Matrix::inverse() const {
  const double whole = determinant(m);
  const auto at = [&](std::size_t row, std::size_t column) {
    return m[(3 * (row % 3)) + (column % 3)];
  };
  Matrix result;
  for (std::size_t i = 0; i < 9; ++i) {
    const std::size_t row = i % 3;
    const std::size_t column = i / 3;
    result.m[i] = ((at(row + 1, column + 1) * at(row + 2, column + 2)) -
                   (at(row + 1, column + 2) * at(row + 2, column + 1))) /
                  whole;
  }
  return result;
}

double Matrix::magnification(Point p) const {
  const double w = (m[6] * p.x) + (m[7] * p.y) + m[8];
  return determinant(m) / (w * w * w);
}

HalfPlane HalfPlane::before(const Matrix& matrix) const {
  const auto& m = matrix.m;
  return {(a * m[0]) + (b * m[3]) + (c * m[6]), (a * m[1]) + (b * m[4]) + (c * m[7]),
          (a * m[2]) + (b * m[5]) + (c * m[8])};
}

std::array<HalfPlane, 4> sides_of(const Rect& rect) {
  return {{{1, 0, -rect.left}, {0, 1, -rect.top}, {-1, 0, rect.right}, {0, -1, rect.bottom}}};
}

void clip_outline(std::vector<Point>& outline, std::span<const HalfPlane> limits) {
  std::vector<Point> kept;
  for (const HalfPlane& limit : limits) {
    if (std::ranges::all_of(outline, [&](Point p) { return limit(p) >= 0; })) {
      continue;
    }
    kept.clear();
    Point from = outline.back();
    for (const Point to : outline) {
      const double before = limit(from);
      const double after = limit(to);
      if (before * after < 0) {
        // A cut along an axis lies exactly on it.
        const double share = before / (before - after);
        kept.push_back({limit.b == 0 ? -limit.c / limit.a : from.x + (share * (to.x - from.x)),
                        limit.a == 0 ? -limit.c / limit.b : from.y + (share * (to.y - from.y))});
      }
      if (after >= 0) {
        kept.push_back(to);
      }
      from = to;
    }
    std::swap(outline, kept);
  }
}

std::vector<Point> subdivide(std::span<const Point> outline, double step) {
  constexpr double kMaxAddedPoints = 2048;
  const auto length_of = [&](std::size_t edge) {
    const Point to = outline[(edge + 1) % outline.size()];
    return std::hypot(to.x - outline[edge].x, to.y - outline[edge].y);
  };
  double perimeter = 0;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    perimeter += length_of(i);
  }
  step = std::max(perimeter / kMaxAddedPoints, step);
  std::vector<Point> points;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const Point from = outline[i];
    const Point to = outline[(i + 1) % outline.size()];
    const double parts = std::ceil(length_of(i) / step);
    points.push_back(from);
    for (int part = 1; part < parts; ++part) {
      points.push_back(
          {std::lerp(from.x, to.x, part / parts), std::lerp(from.y, to.y, part / parts)});
    }
  }
  return points;
}

bool encloses(std::span<const Point> outline, Point p) {
  bool inside = false;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const Point from = outline[i];
    const Point to = outline[(i + 1) % outline.size()];
    if ((from.y > p.y) != (to.y > p.y) &&
        p.x < from.x + ((to.x - from.x) * (p.y - from.y) / (to.y - from.y))) {
      inside = !inside;
    }
  }
  return inside;
}

}  // namespace dlcache

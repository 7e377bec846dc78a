#include "plan/mesh.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dlcache {
namespace {

/// Returns the last grid line before a coordinate, and how far the coordinate is towards the next.
std::pair<std::size_t, double> find_cell(std::span<const float> lines, double coordinate) {
  const auto next = std::upper_bound(lines.begin() + 1, lines.end() - 1, coordinate);
  const double share = (coordinate - next[-1]) / (*next - next[-1]);
  return {static_cast<std::size_t>(next - lines.begin()) - 1, std::clamp(share, 0.0, 1.0)};
}

}  // namespace

Point Mesh::to_input(Point output) const {
  const auto column = find_cell(xs, output.x);
  const auto row = find_cell(ys, output.y);
  const auto sample = [&](const std::vector<float>& values) {
    const auto along = [&](std::size_t y) {
      const std::size_t at = (y * xs.size()) + column.first;
      return std::lerp(double{values[at]}, double{values[at + 1]}, column.second);
    };
    return std::lerp(along(row.first), along(row.first + 1), row.second);
  };
  return {output.x + sample(dx), output.y + sample(dy)};
}

Point Mesh::to_output(Point input) const {
  constexpr double kTolerance = 0.01;
  constexpr double kProbe = 0.125;
  constexpr int kMaxIterations = 200;
  // Newton's method. Where the mesh is folded or flat, a plain step along the error crosses that.
  Point output = input;
  Point best = input;
  double least = HUGE_VAL;
  for (int step = 0; step < kMaxIterations; ++step) {
    const Point shown = to_input(output);
    const Point error = {input.x - shown.x, input.y - shown.y};
    const double distance = std::hypot(error.x, error.y);
    if (distance < least) {
      least = distance;
      best = output;
    }
    if (!(distance > kTolerance)) {
      break;
    }
    const Point right = to_input({output.x + kProbe, output.y});
    const Point below = to_input({output.x, output.y + kProbe});
    const Matrix slopes = {{(right.x - shown.x) / kProbe, (below.x - shown.x) / kProbe, 0,
                            (right.y - shown.y) / kProbe, (below.y - shown.y) / kProbe, 0, 0, 0,
                            1}};
    // If Newton's steps have not settled, they are circling. Short plain steps do not.
    const bool is_regular = step < 12 && slopes.magnification({}) > 0.2;
    const Point change = is_regular ? slopes.inverse()(error) : Point{error.x / 2, error.y / 2};
    output = {output.x + change.x, output.y + change.y};
  }
  return best;
}

Mesh Mesh::enlarged(float factor) const {
  Mesh mesh = *this;
  for (std::vector<float>* values : {&mesh.xs, &mesh.ys, &mesh.dx, &mesh.dy}) {
    std::ranges::for_each(*values, [&](float& value) { value *= factor; });
  }
  return mesh;
}

}  // namespace dlcache

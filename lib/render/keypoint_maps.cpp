// Floats and doubles are mixed as NumPy 2 mixes them for DeepLabCut, so that a cell on the edge of
// a patch falls on the same side.
#include "render/keypoint_maps.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/per_thread.hpp"
#include "kernels/fill.hpp"

namespace dlcache {
namespace {

using Role = KeypointMap::Role;
using Style = transforms::MapStyle;

/// In standard deviations. Beyond it a Gaussian is under 1e-7.
constexpr double kGaussianReach = 5.7;

float narrow(double value) { return static_cast<float>(value); }

bool is_visible(const Keypoint& point) {
  return point.visibility > 0 && std::isfinite(point.x) && std::isfinite(point.y);
}

bool is_undefined(const Keypoint& point) { return point.visibility == -1; }

/// Those of [start, stop) that exist, each cut to a whole number.
Slice cells(double start, double stop, std::int64_t count) {
  const auto limit = [&](double at) {
    return at > 0 ? static_cast<std::int64_t>(std::min(at, real(count))) : 0;
  };
  return {limit(start), std::max(limit(start), limit(stop))};
}

struct CellRange {
  Slice rows;
  Slice columns;
};

class MapRenderer {
 public:
  MapRenderer(const transforms::RenderKeypoints& t, const Poses& poses, const MapTarget& target)
      : t_(&t), poses_(&poses), target_(target) {}

  void render(const KeypointMap& map) const {
    const bool is_heat = map.role == Role::heatmaps || map.role == Role::heatmap_weights;
    if (t_->style == Style::dekr && !is_heat) {
      render_dekr_vectors(map.role);
      return;
    }
    std::vector<Keypoint> points;
    for (std::int64_t number = 0; number < map.planes / (is_heat ? 1 : 2); ++number) {
      if (t_->style == Style::limbs) {
        render_limb(number);
        continue;
      }
      collect(number, points);
      if (t_->style == Style::dekr) {
        render_dekr_heat(map.role, number, points);
      } else if (map.role == Role::heatmaps) {
        render_heat(number, points);
      } else if (map.role == Role::heatmap_weights) {
        fill(number, 1, weight_of(points));
      } else {
        render_refinement(map.role, number, points);
      }
    }
  }

 private:
  [[nodiscard]] std::int64_t area() const { return target_.height * target_.width; }
  [[nodiscard]] float* plane(std::int64_t number) const { return target_.data + (number * area()); }

  void fill(std::int64_t first, std::int64_t count, float value) const {
    fill_floats({plane(first), static_cast<std::size_t>(count * area())}, value, target_.streaming);
  }

  /// Calls `visit(place in a plane, column, row)`.
  template <typename Visit>
  void for_each_cell(const CellRange& cells, const Visit& visit) const {
    for (std::int64_t y = cells.rows.start; y < cells.rows.stop; ++y) {
      for (std::int64_t x = cells.columns.start; x < cells.columns.stop; ++x) {
        visit((y * target_.width) + x, x, y);
      }
    }
  }

  /// The points that share a heatmap.
  void collect(std::int64_t number, std::vector<Keypoint>& points) const {
    points.clear();
    if (!t_->identities) {
      for (std::int64_t i = 0; i < poses_->instances; ++i) {
        points.push_back(poses_->at(i, number));
      }
      return;
    }
    points.assign(1, {0, 0, -1});
    for (std::int64_t i = 0; const std::int64_t identity : poses_->identities) {
      if (identity >= poses_->instances) {
        fail(
            "field {} has the identity {}, but identities must be below {}, the count of "
            "PadInstances",
            quote(*t_->identities), identity, poses_->instances);
      }
      if (identity == number) {
        points.assign(&poses_->at(i, 0), &poses_->at(i, 0) + poses_->parts);
      }
      ++i;
    }
  }

  /// A patch of a bell round (x, y), where `place` gives the position of a row or a column. Where
  /// two overlap, the higher stays.
  template <typename FrameLocation>
  void raise_bell(float* out, const CellRange& cells, Point peak, double sigma,
                  const FrameLocation& place) const {
    const auto height = [&](std::int64_t cell, double centre) {
      const double away = (place(cell) - centre) / sigma;
      return narrow(std::exp(-away * away / 2));
    };
    auto& across = per_thread<std::vector<float>>();
    across.clear();
    for (std::int64_t x = cells.columns.start; x < cells.columns.stop; ++x) {
      across.push_back(height(x, peak.x));
    }
    for (std::int64_t y = cells.rows.start; y < cells.rows.stop; ++y) {
      float* row = out + (y * target_.width) + cells.columns.start;
      std::ranges::transform(across, std::span(row, across.size()), row,
                             [down = height(y, peak.y)](float share, float before) {
                               return std::max(before, share * down);
                             });
    }
  }

  // Gaussian, plateau and limbs, which measure in pixels.

  [[nodiscard]] double pixel_of(std::int64_t cell) const {
    return std::trunc((real(cell) * t_->stride) + (t_->stride / 2));
  }

  /// Holds at least the cells whose pixels are within `reach` of the rectangle between the two.
  [[nodiscard]] CellRange around(const Keypoint& one, const Keypoint& two, double reach) const {
    const auto along = [&](double a, double b, std::int64_t count) {
      return cells(((std::min(a, b) - reach) / t_->stride) - 1,
                   ((std::max(a, b) + reach) / t_->stride) + 2, count);
    };
    return {along(one.y, two.y, target_.height), along(one.x, two.x, target_.width)};
  }

  /// Calls `visit(place in a plane, the step from the cell to the point)`.
  template <typename Visit>
  void for_each_near(const Keypoint& point, const Visit& visit) const {
    for_each_cell(around(point, point, t_->radius),
                  [&](std::int64_t at, std::int64_t x, std::int64_t y) {
                    const Point step = {point.x - pixel_of(x), point.y - pixel_of(y)};
                    if ((step.x * step.x) + (step.y * step.y) <= t_->radius * t_->radius) {
                      visit(at, step);
                    }
                  });
  }

  void render_heat(std::int64_t number, std::span<const Keypoint> points) const {
    fill(number, 1, 0);
    float* out = plane(number);
    const double sigma = 2 * t_->radius / 3;
    for (const Keypoint& point : points) {
      if (is_visible(point) && t_->style == Style::plateau) {
        for_each_near(point, [&](std::int64_t at, Point /*step*/) { out[at] = 1; });
      } else if (is_visible(point)) {
        raise_bell(out, around(point, point, kGaussianReach * sigma), {point.x, point.y}, sigma,
                   [&](std::int64_t cell) { return pixel_of(cell); });
      }
    }
  }

  [[nodiscard]] float weight_of(std::span<const Keypoint> points) const {
    double weight = 1;
    for (const Keypoint& point : points) {
      if (is_undefined(point)) {
        weight = 0;
      } else if (point.visibility == 0) {
        weight = t_->background.value_or(weight);
      }
    }
    return narrow(weight);
  }

  void render_refinement(Role role, std::int64_t number, std::span<const Keypoint> points) const {
    float* xs = plane(2 * number);
    float* ys = plane((2 * number) + 1);
    const double scale = t_->vector_scale.value_or(1);
    const Keypoint* last = nullptr;
    for (const Keypoint& point : points) {
      last = is_visible(point) ? &point : last;
    }
    if (role == Role::vectors && t_->style == Style::gaussian && last != nullptr) {
      // Every cell leads to the last point, however far away that is.
      for (std::int64_t x = 0; x < target_.width; ++x) {
        xs[x] = narrow((last->x - pixel_of(x)) * scale);
      }
      for (std::int64_t y = 0; y < target_.height; ++y) {
        std::copy_n(xs, y > 0 ? target_.width : 0, xs + (y * target_.width));
        std::fill_n(ys + (y * target_.width), target_.width,
                    narrow((last->y - pixel_of(y)) * scale));
      }
      return;
    }
    fill(2 * number, 2, 0);
    for (const Keypoint& point : points) {
      if (is_visible(point)) {
        for_each_near(point, [&](std::int64_t at, Point step) {
          xs[at] = role == Role::vectors ? narrow(step.x * scale) : 1;
          ys[at] = role == Role::vectors ? narrow(step.y * scale) : 1;
        });
      }
    }
  }

  void render_limb(std::int64_t number) const {
    fill(2 * number, 2, 0);
    float* xs = plane(2 * number);
    float* ys = plane((2 * number) + 1);
    const auto& ends = t_->limbs[static_cast<std::size_t>(number)];
    for (std::int64_t i = 0; i < poses_->instances; ++i) {
      const Keypoint& from = poses_->at(i, ends[0]);
      const Keypoint& to = poses_->at(i, ends[1]);
      const float length =
          std::sqrt(((to.x - from.x) * (to.x - from.x)) + ((to.y - from.y) * (to.y - from.y)));
      if (!is_visible(from) || !is_visible(to) || length == 0) {
        continue;
      }
      const float dx = (to.x - from.x) / length;
      const float dy = (to.y - from.y) / length;
      const float start = (dx * from.x) + (dy * from.y);
      const float stop = (dx * to.x) + (dy * to.y);
      const float line = (from.y * dx) - (from.x * dy);
      for_each_cell(around(from, to, t_->radius),
                    [&](std::int64_t at, std::int64_t x, std::int64_t y) {
                      const double along = (dx * pixel_of(x)) + (dy * pixel_of(y));
                      const double aside = std::abs((pixel_of(y) * dx) - (pixel_of(x) * dy) - line);
                      if (along >= std::min(start, stop) && along <= std::max(start, stop) &&
                          aside <= t_->radius) {
                        xs[at] = narrow(dx * (1 - (aside / t_->radius)));
                        ys[at] = narrow(dy * (1 - (aside / t_->radius)));
                      }
                    });
    }
  }

  // DEKR, which measures in cells.

  [[nodiscard]] double radius_in_cells() const { return t_->radius * (1 / t_->stride); }

  /// The point in cells, if it is visible and on the map.
  [[nodiscard]] std::optional<Keypoint> on_map(const Keypoint& point) const {
    const float stride = narrow(t_->stride);
    const Keypoint at = {(point.x - (stride / 2)) / stride, (point.y - (stride / 2)) / stride, 1};
    return is_visible(point) && at.x >= 0 && at.y >= 0 && at.x < real(target_.width) &&
                   at.y < real(target_.height)
               ? std::optional(at)
               : std::nullopt;
  }

  void render_dekr_heat(Role role, std::int64_t number, std::span<const Keypoint> points) const {
    float level = 0;
    if (role == Role::heatmap_weights) {
      // An undefined point wipes out the weights so far.
      std::size_t first = 0;
      for (std::size_t i = 0; i < points.size(); ++i) {
        first = is_undefined(points[i]) ? i + 1 : first;
      }
      level = first == 0 ? narrow(t_->background.value_or(1)) : 0;
      points = points.subspan(first);
    }
    fill(number, 1, level);
    float* out = plane(number);
    const double sigma = radius_in_cells() / (number + 1 == poses_->parts ? 1 : 2);
    const auto along = [reach = narrow(3 * sigma)](float at, std::int64_t count) {
      return cells(std::floor(at - reach - 1), std::ceil(at + reach + 2), count);
    };
    for (const Keypoint& point : points) {
      if (const auto peak = on_map(point)) {
        const CellRange cells = {along(peak->y, target_.height), along(peak->x, target_.width)};
        if (role == Role::heatmaps) {
          raise_bell(out, cells, {peak->x, peak->y}, sigma,
                     [](std::int64_t cell) { return real(cell); });
        } else {
          for_each_cell(cells, [&](std::int64_t at, auto /*x*/, auto /*y*/) { out[at] = 1; });
        }
      }
    }
  }

  [[nodiscard]] CellRange around_centre(std::int64_t instance) const {
    const auto along = [&](float pixel, std::int64_t count) {
      const double at = (std::trunc(pixel) - (t_->stride / 2)) / t_->stride;
      return cells(at - radius_in_cells(), at + radius_in_cells(), count);
    };
    const Keypoint& centre = poses_->at(instance, poses_->parts - 1);
    return {along(centre.y, target_.height), along(centre.x, target_.width)};
  }

  /// Round its centre, an instance has the step from each of its points to the cell. It leaves
  /// alone a step that is already there, if the last instance to write any part there was smaller.
  void render_dekr_vectors(Role role) const {
    const std::int64_t parts = poses_->parts - 1;
    fill(0, 2 * parts, 0);
    auto& areas = per_thread<std::vector<float>>();
    auto& steps = per_thread<std::vector<char>>();
    areas.resize(static_cast<std::size_t>(area()));
    steps.resize(static_cast<std::size_t>(parts * area()));
    const auto for_each_step = [&](const auto& visit) {
      for (std::int64_t i = 0; i < poses_->instances; ++i) {
        for (std::int64_t part = 0; part < parts; ++part) {
          if (const auto point = on_map(poses_->at(i, part))) {
            visit(around_centre(i), part, *point, poses_->areas[static_cast<std::size_t>(i)]);
          }
        }
      }
    };
    for_each_step([&](const CellRange& cells, std::int64_t part, auto /*point*/, auto /*size*/) {
      char* has_step = steps.data() + (part * area());
      for_each_cell(cells, [&](std::int64_t at, auto /*x*/, auto /*y*/) { has_step[at] = 0; });
    });
    for_each_step(
        [&](const CellRange& cells, std::int64_t part, const Keypoint& point, float size) {
          char* has_step = steps.data() + (part * area());
          float* last_size = areas.data();
          float* xs = plane(2 * part);
          float* ys = plane((2 * part) + 1);
          const float weight = 1 / std::sqrt(size);
          for_each_cell(cells, [&](std::int64_t at, std::int64_t x, std::int64_t y) {
            if (has_step[at] == 0 || !(last_size[at] < size)) {
              const float dx = static_cast<float>(x) - point.x;
              const float dy = static_cast<float>(y) - point.y;
              xs[at] = role == Role::vectors ? dx : weight;
              ys[at] = role == Role::vectors ? dy : weight;
              has_step[at] = static_cast<char>(dx != 0 || dy != 0);
              last_size[at] = size;
            }
          });
        });
  }

  const transforms::RenderKeypoints* t_;
  const Poses* poses_;
  MapTarget target_;
};

}  // namespace

void render_keypoint_map(const transforms::RenderKeypoints& t, const KeypointMap& map,
                         const Poses& poses, const MapTarget& target) {
  MapRenderer(t, poses, target).render(map);
}

}  // namespace dlcache

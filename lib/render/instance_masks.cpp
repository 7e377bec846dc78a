#include "render/instance_masks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dlcache {
namespace {

/// The first of `cells` whose centre is not before a coordinate.
std::int64_t first_cell(double coordinate, std::int64_t cells, const MaskGrid& grid) {
  const double cell = std::ceil((coordinate / static_cast<double>(grid.stride)) - 0.5);
  return cell > 0 ? static_cast<std::int64_t>(std::min(cell, static_cast<double>(cells))) : 0;
}

/// Adds the runs of one ring, moved `down` and made wider by `reach` at each end.
void add_runs(std::span<const Point> outline, const MaskGrid& grid, double down, double reach,
              std::vector<Slice>& runs) {
  std::vector<std::pair<std::int64_t, double>> crossings;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    // From the top down, so that an edge which is walked both ways cancels exactly.
    const auto [top, bottom] = std::minmax(outline[i], outline[(i + 1) % outline.size()],
                                           [](Point a, Point b) { return a.y < b.y; });
    const double slope = (bottom.x - top.x) / (bottom.y - top.y);
    const std::int64_t end = first_cell(bottom.y + down, grid.height, grid);
    for (auto row = first_cell(top.y + down, grid.height, grid); row < end; ++row) {
      const double y = ((static_cast<double>(row) + 0.5) * static_cast<double>(grid.stride)) - down;
      const double x = top.x + (slope * (y - top.y));
      crossings.emplace_back(row, std::isnan(x) ? 0 : x);
    }
  }
  std::ranges::sort(crossings);
  for (std::size_t i = 1; i < crossings.size(); i += 2) {
    const auto [row, left] = crossings[i - 1];
    if (const double right = crossings[i].second; left < right) {
      runs.push_back({(row * grid.width) + first_cell(left - reach, grid.width, grid),
                      (row * grid.width) + first_cell(right + reach, grid.width, grid)});
    }
  }
}

/// For each instance, its runs of cells as offsets in a plane. They do not overlap.
std::vector<std::vector<Slice>> find_runs(const Labels& labels, MaskGrid grid) {
  std::vector<std::vector<Slice>> all(labels.instances());
  for_each_ring(*labels.first(Kind::polygons),
                [&](std::size_t instance, float /*ring*/, const std::vector<Point>& outline) {
                  if (instance >= all.size()) {
                    return;
                  }
                  add_runs(outline, grid, 0, grid.margin, all[instance]);
                  if (grid.margin > 0) {
                    add_runs(outline, grid, -grid.margin, 0, all[instance]);
                    add_runs(outline, grid, grid.margin, 0, all[instance]);
                  }
                });
  for (auto& runs : all) {
    std::ranges::sort(runs, {}, &Slice::start);
    for (std::int64_t covered = 0; Slice& run : runs) {
      run = {std::max(run.start, covered), std::max(run.stop, covered)};
      covered = run.stop;
    }
  }
  return all;
}

}  // namespace

void render_instance_masks(const Labels& labels, MaskGrid grid, std::uint8_t* out) {
  for (const auto& runs : find_runs(labels, grid)) {
    std::fill_n(out, grid.height * grid.width, 0);
    for (const Slice run : runs) {
      std::fill(out + run.start, out + run.stop, 1);
    }
    out += grid.height * grid.width;
  }
}

void render_instance_map(const Labels& labels, MaskGrid grid, std::int32_t* out) {
  const auto all = find_runs(labels, grid);
  std::vector<std::pair<std::int64_t, std::size_t>> largest_first;
  for (const auto& runs : all) {
    const auto less_area = [](std::int64_t sum, Slice run) { return sum - run.size(); };
    largest_first.emplace_back(
        std::accumulate(runs.begin(), runs.end(), std::int64_t{0}, less_area),
        largest_first.size());
  }
  std::ranges::sort(largest_first);
  std::fill_n(out, grid.height * grid.width, 0);
  for (const auto& [area, instance] : largest_first) {
    for (const Slice run : all[instance]) {
      std::fill(out + run.start, out + run.stop, static_cast<std::int32_t>(instance + 1));
    }
  }
}

}  // namespace dlcache

// Checks of parameters that several transforms share. Each throws std::invalid_argument, and calls
// the parameter `name` in its message.
#pragma once

#include <span>

#include "plan/axis.hpp"

namespace dlcache {

inline constexpr std::int64_t kMaxSide = 65535;

void check_side(std::int64_t side, std::string_view name);
/// Also expands one number to a height and a width.
void check_size(transforms::Size& size);
/// Also expands the short forms to left, top, right and bottom.
void check_padding(std::vector<std::int64_t>& padding);
/// The sizes must be odd, and at least `least`. Also expands one number to two.
void check_kernel_sizes(std::vector<std::int64_t>& sizes, std::int64_t least);
/// Checks the filter of a resize. Only a transform that calls `draw_filter` `may_be_random`.
void check_filter(transforms::Interpolation interpolation, bool antialias,
                  bool may_be_random = false);

/// Refuses a filter that a warp does not have, and returns the warp's.
WarpFilter check_warp_filter(transforms::Interpolation interpolation);

/// Refuses any filter but nearest and bilinear, and returns whether this one is bilinear.
bool check_mesh_filter(transforms::Interpolation interpolation);

/// Both must be sides, and the first must not be above the second.
void check_sides(std::int64_t min_size, std::int64_t max_size);

void check_between(double value, double low, double high, std::string_view name);
inline void check_probability(double p) { check_between(p, 0, 1, "p"); }
/// There must be at least one value.
void check_finite(std::span<const double> values, std::string_view name);
/// The range must be two ascending numbers from `low` to `high`.
void check_interval(std::span<const double> range, double low, double high, std::string_view name);
/// Does the same, after expanding one number x to the range from `centre` - x to `centre` + x. That
/// is cut off at `low`.
void check_reach(transforms::Range& range, double centre, double low, double high,
                 std::string_view name);

}  // namespace dlcache

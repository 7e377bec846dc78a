// What a file in transforms/ defines, and what several of them share.
#pragma once

#include <cstdint>

#include "augment/bind_context.hpp"
#include "base/json.hpp"

namespace dlcache {

/// Each transform T specialises this, and is listed in catalog.cpp. It has
///
///   kName                      its name in Python and JSON
///   walk(Members&, T&)         its parameters
///   check(T&)                  refuses wrong parameters, and expands short forms
///   bind(const T&, BindContext&)   returns what it does to each sample's plan, if anything: a
///   function
///                              of (Plan&), (Plan&, Random) or (Plan&, Random, const
///                              PartnerSampler&)
template <typename T>
struct TransformTraits;

inline constexpr std::int64_t kMaxSide = 65535;

void check_side(std::int64_t side, std::string_view name);

/// Makes it two sides.
void check_size(transforms::Size& size);

/// Makes it four sides.
void check_padding(std::vector<std::int64_t>& padding);

void check_filter(transforms::Interpolation interpolation, bool antialias);

/// Whether it is bilinear, as a warp needs it.
bool check_warp_filter(transforms::Interpolation interpolation);

void check_between(double value, double low, double high, std::string_view name);

inline void check_probability(double p) { check_between(p, 0, 1, "p"); }

void check_finite(std::span<const double> values, std::string_view name);

/// Two ascending numbers within the bounds.
void check_interval(std::span<const double> range, double low, double high, std::string_view name);

/// The same, after one number has become a range of that reach about `centre`, cut off at `low`.
void check_reach(transforms::Range& range, double centre, double low, double high,
                 std::string_view name);

inline double draw_from(std::span<const double> range, Random& random) {
  return random.uniform(range[0], range[1]);
}

/// The value of white: an integer dtype's largest, and otherwise 1.
double full_scale(DType dtype);

/// From the symmetric beta distribution.
double draw_beta(double alpha, Random& random);

}  // namespace dlcache

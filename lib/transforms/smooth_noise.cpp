#include "transforms/smooth_noise.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "transforms/blur_weights.hpp"

namespace dlcache {
namespace {

/// A Gaussian is cut off at this many sigmas.
constexpr int kNoiseReach = 3;

double norm_of(std::span<const float> weights) {
  return std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0));
}

/// Fills `values` with draws of mean 0 and this deviation. Each is the sum of two uniform ones,
/// which is as good as normal once a dozen are added up.
void draw_white_noise(std::span<float> values, double deviation, Random& random) {
  const auto unit = static_cast<float>(deviation * std::sqrt(6.0) / 65536);
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    bits = i % 2 == 0 ? random.bits() : bits >> 32U;
    values[i] = unit * static_cast<float>(static_cast<int>(bits & 0xffffU) -
                                          static_cast<int>((bits >> 16U) & 0xffffU));
  }
}

template <std::size_t kRows>
void add_rows(const float* __restrict rows, std::size_t stride, std::span<const float> weights,
              std::span<float> out) {
  std::array<float, kRows> own = {};
  std::copy_n(weights.begin(), kRows, own.begin());
  float* __restrict sums = out.data();
  for (std::size_t i = 0; i < out.size(); ++i) {
    float sum = sums[i];
#pragma GCC unroll 8
    for (std::size_t k = 0; k < kRows; ++k) {
      sum += own[k] * rows[(k * stride) + i];
    }
    sums[i] = sum;
  }
}

/// Sets `out` to the weighted sum of rows that start `stride` values apart.
void sum_rows(const float* rows, std::size_t stride, std::span<const float> weights,
              std::span<float> out) {
  // Taking the usual number of rows at once keeps each sum in a register.
  constexpr std::size_t kAtOnce = (2 * kNoiseReach) + 1;
  std::ranges::fill(out, 0);
  for (; weights.size() >= kAtOnce; weights = weights.subspan(kAtOnce), rows += kAtOnce * stride) {
    add_rows<kAtOnce>(rows, stride, weights, out);
  }
  for (; !weights.empty(); weights = weights.subspan(1), rows += stride) {
    add_rows<1>(rows, stride, weights, out);
  }
}

}  // namespace

NoiseAxis::NoiseAxis(std::int64_t pixels, double sigma) {
  sigma = std::fmax(sigma, 1e-3);
  const bool is_coarse = sigma >= 2;
  const double spacing = is_coarse ? sigma / 2 : 1;
  lines_.resize(static_cast<std::size_t>(std::ceil((static_cast<double>(pixels) + 0.5) / spacing)) +
                1);
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    lines_[i] = static_cast<float>((static_cast<double>(i) * spacing) - 0.5);
  }
  if (!is_coarse) {
    weights_ = {gaussian_weights((2 * std::llrint(std::ceil(kNoiseReach * sigma))) + 1, sigma)};
    damping_ = norm_of(weights_[0]);
  } else {
    damping_ = 1 / std::sqrt(2 * sigma * std::sqrt(std::numbers::pi));
    for (const double phase : {0.0, 0.5}) {
      std::vector<float>& weights = weights_.emplace_back();
      for (int i = -kNoiseReach; i <= kNoiseReach; ++i) {
        weights.push_back(static_cast<float>(std::exp(-(i - phase) * (i - phase) / 2)));
      }
    }
  }
  // Interpolating between lines half a sigma apart loses this much of the deviation.
  const double kept = is_coarse ? 0.99 : 1;
  for (std::vector<float>& weights : weights_) {
    const auto unit = static_cast<float>(1 / (norm_of(weights) * kept));
    std::ranges::for_each(weights, [&](float& weight) { weight *= unit; });
  }
}

std::vector<float> draw_smooth_noise(const NoiseAxis& across, const NoiseAxis& down,
                                     double deviation, Random random) {
  const std::size_t width = across.lines_.size();
  const std::size_t phases = across.weights_.size();
  std::vector<float> white(across.draws());
  std::vector<float> phase_values((width + phases - 1) / phases);
  std::vector<float> rows(down.draws() * width);
  for (std::size_t y = 0; y < down.draws(); ++y) {
    draw_white_noise(white, deviation, random);
    for (std::size_t phase = 0; phase < phases; ++phase) {
      sum_rows(white.data(), 1, across.weights_[phase], phase_values);
      for (std::size_t i = 0, x = phase; x < width; x += phases) {
        rows[(y * width) + x] = phase_values[i++];
      }
    }
  }
  std::vector<float> values(down.lines_.size() * width);
  for (std::size_t y = 0; y < down.lines_.size(); ++y) {
    const std::size_t count = down.weights_.size();
    sum_rows(&rows[y / count * width], width, down.weights_[y % count],
             std::span(values).subspan(y * width, width));
  }
  return values;
}

}  // namespace dlcache

#include "transforms/smooth_noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "transforms/blur_weights.hpp"

namespace dlcache {
namespace {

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

/// Sets `out` to the weighted sum of rows that start `stride` values apart.
void sum_rows(const float* rows, std::size_t stride, std::span<const float> weights,
              std::span<float> out) {
  std::ranges::fill(out, 0);
  for (const float weight : weights) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] += weight * rows[i];
    }
    rows += stride;
  }
}

}  // namespace

NoiseAxis::NoiseAxis(std::int64_t pixels, double sigma) {
  constexpr double kReach = 3;
  sigma = std::fmax(sigma, 1e-3);
  const bool is_coarse = sigma >= 2;
  const double spacing = is_coarse ? sigma / 2 : 1;
  lines_.resize(static_cast<std::size_t>(std::ceil((static_cast<double>(pixels) + 0.5) / spacing)) +
                1);
  for (std::size_t i = 0; i < lines_.size(); ++i) {
    lines_[i] = static_cast<float>((static_cast<double>(i) * spacing) - 0.5);
  }
  if (!is_coarse) {
    weights_ = {gaussian_weights((2 * std::llrint(std::ceil(kReach * sigma))) + 1, sigma)};
    damping_ = norm_of(weights_[0]);
  } else {
    damping_ = 1 / std::sqrt(2 * sigma * std::sqrt(std::numbers::pi));
    for (const double first : {-kReach, -kReach - 0.5}) {
      std::vector<float>& weights = weights_.emplace_back();
      for (int i = 0; i <= 2 * kReach; ++i) {
        weights.push_back(static_cast<float>(std::exp(-(first + i) * (first + i) / 2)));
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

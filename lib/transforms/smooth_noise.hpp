// Draws white noise that a Gaussian has smoothed, without making a value for every pixel.
//
// Gaussians that stand one sigma apart overlap so much that their weighted sum has the same
// covariance as a sum over every pixel. The result is smooth enough to be kept at every half sigma.
#pragma once

#include <vector>

#include "base/random.hpp"

namespace dlcache {

/// The places along one axis at which noise is drawn and at which its smoothed values are kept.
class NoiseAxis {
 public:
  /// `sigma` is in pixels, and may be 0.
  NoiseAxis(std::int64_t pixels, double sigma);

  /// Returns the coordinates of the kept values. They cover the axis.
  [[nodiscard]] const std::vector<float>& lines() const { return lines_; }

  /// Returns the factor by which smoothing along this axis shrinks the deviation of white noise.
  [[nodiscard]] double damping() const { return damping_; }

 private:
  friend std::vector<float> draw_smooth_noise(const NoiseAxis& across, const NoiseAxis& down,
                                              double deviation, Random random);

  /// Returns the number of values to draw.
  [[nodiscard]] std::size_t draws() const {
    return (lines_.size() / weights_.size()) + weights_[0].size();
  }

  std::vector<float> lines_;
  /// Line i is the draws from i / n on, times `weights_[i % n]`, where n is the size of this.
  std::vector<std::vector<float>> weights_;
  double damping_ = 1;
};

/// Returns a value for each crossing of the axes' lines, row by row, with this standard deviation.
std::vector<float> draw_smooth_noise(const NoiseAxis& across, const NoiseAxis& down,
                                     double deviation, Random random);

}  // namespace dlcache

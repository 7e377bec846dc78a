#include "transforms/blur_weights.hpp"

#include <cmath>
#include <numeric>

namespace dlcache {

std::vector<float> gaussian_weights(std::int64_t size, double sigma) {
  std::vector<float> weights;
  for (std::int64_t x = -size / 2; x <= size / 2; ++x) {
    weights.push_back(
        static_cast<float>(std::exp(-static_cast<double>(x * x) / (2 * sigma * sigma))));
  }
  const float sum = std::accumulate(weights.begin(), weights.end(), 0.0F);
  for (float& weight : weights) {
    weight /= sum;
  }
  return weights;
}

std::vector<float> pillow_weights(double sigma) {
  // A box has whole weights out to `reach`, and a part of one beyond that. The part is what gives
  // it a third of the variance.
  const double variance = sigma * sigma / 3;
  const double reach = std::floor((std::sqrt((12 * variance) + 1) - 1) / 2);
  const double side = (2 * reach) + 1;
  const double part = side * (variance - (reach * (reach + 1) / 3)) /
                      (2 * (((reach + 1) * (reach + 1)) - variance));
  std::vector<float> box(static_cast<std::size_t>(side) + 2,
                         static_cast<float>(1 / (side + (2 * part))));
  box.front() = box.back() = box[1] * static_cast<float>(std::fmax(part, 0));

  std::vector<float> weights = box;
  for (int pass = 1; pass < 3; ++pass) {
    std::vector<float> wider(weights.size() + box.size() - 1);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      for (std::size_t k = 0; k < box.size(); ++k) {
        wider[i + k] += weights[i] * box[k];
      }
    }
    weights = std::move(wider);
  }
  return weights;
}

}  // namespace dlcache

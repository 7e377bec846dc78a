#include <cmath>
#include <numeric>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::GaussianBlur> {
  using T = transforms::GaussianBlur;
  static constexpr const char* kName = "GaussianBlur";
  static constexpr const char* kDoc =
      "Blurs. `kernel_size` is odd, or a width and a height; `sigma` is a value or a range.";

  static void list(Parameters& parameters, T& t) {
    parameters.required("kernel_size", t.kernel_size);
    parameters.optional("sigma", t.sigma);
  }

  static void check(T& t) {
    check_kernel_sizes(t.kernel_size, 1);
    t.sigma.resize(t.sigma.size() == 1 ? 2 : t.sigma.size(), t.sigma.empty() ? 0 : t.sigma[0]);
    check_interval(t.sigma, 1e-6, 1e6, "sigma");
  }

  static auto bind(const T& t, BindContext& context) {
    context.images();
    return [t](BranchPlan& plan, Random random) {
      const double sigma = draw_from(t.sigma, random);
      plan.add(ops::SeparableBlur{bell(t.kernel_size[1], sigma), bell(t.kernel_size[0], sigma)});
    };
  }

 private:
  /// Returns the weights of a Gaussian filter, which sum to 1.
  static std::vector<float> bell(std::int64_t size, double sigma) {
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
};

template struct Registered<transforms::GaussianBlur>;

}  // namespace dlcache

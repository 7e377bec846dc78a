#include "transforms/blur_weights.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::GaussianBlur> {
  using T = transforms::GaussianBlur;
  static constexpr const char* kName = "GaussianBlur";
  static constexpr const char* kDoc = R"(
Blurs images with a Gaussian filter of random width.

It matches torchvision's `GaussianBlur`, or Pillow's if `kernel_size` is None.

Args:
    kernel_size: The `(width, height)` of the kernel in pixels, or one number for a square. Each
        is an odd number from 1 to 255. None selects Pillow's filter, which approximates the
        Gaussian with three box filters, and whose `radius` is `sigma`.
    sigma: The standard deviation in pixels, as one number or a `(min, max)` range to draw from.
        It is from 1e-6 to 1e6, or at most 40 for Pillow's filter.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.required("kernel_size", t.kernel_size, "int | Sequence[int] | None");
    parameters.optional("sigma", t.sigma);
  }

  static void check(T& t) {
    if (!t.kernel_size.empty()) {
      check_kernel_sizes(t.kernel_size, 1);
    }
    t.sigma.resize(t.sigma.size() == 1 ? 2 : t.sigma.size(), t.sigma.empty() ? 0 : t.sigma[0]);
    check_interval(t.sigma, 1e-6, t.kernel_size.empty() ? kMaxPillowSigma : 1e6, "sigma");
  }

  static auto bind(const T& t, BindContext& context) {
    context.images();
    return [t](BranchPlan& plan, Random random) {
      const double sigma = draw_from(t.sigma, random);
      if (t.kernel_size.empty()) {
        const std::vector<float> weights = pillow_weights(sigma);
        plan.add(ops::SeparableBlur{weights, weights});
      } else {
        plan.add(ops::SeparableBlur{gaussian_weights(t.kernel_size[1], sigma),
                                    gaussian_weights(t.kernel_size[0], sigma)});
      }
    };
  }
};

template struct Registered<transforms::GaussianBlur>;

}  // namespace dlcache

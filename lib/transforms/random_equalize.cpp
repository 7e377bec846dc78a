#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct Names<transforms::Equalization> {
  static constexpr std::array kAll = {"pillow", "opencv"};
};

template <>
struct TransformTraits<transforms::RandomEqualize> {
  using T = transforms::RandomEqualize;
  static constexpr const char* kName = "RandomEqualize";
  static constexpr const char* kDoc = R"(
Equalises the histogram of each channel, with probability `p`.

It needs images that are stored as uint8 with 1 or 3 channels, and must come before `Normalize`.

Args:
    p: The probability of applying the transform, from 0 to 1.
    method: `"pillow"` matches Pillow and torchvision's `RandomEqualize`. `"opencv"` matches
        OpenCV's `equalizeHist`.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("p", t.p);
    parameters.keyword_only();
    parameters.optional("method", t.method);
  }

  static void check(T& t) { check_probability(t.p); }

  static auto bind(const T& t, BindContext& context) {
    context.require_levels(true);
    return [t](BranchPlan& plan, Random random) {
      if (random.uniform() < t.p) {
        plan.add(ops::Equalize{t.method});
      }
    };
  }
};

template struct Registered<transforms::RandomEqualize>;

}  // namespace dlcache

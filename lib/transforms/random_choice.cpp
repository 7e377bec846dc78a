#include <algorithm>
#include <numeric>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::RandomChoice> {
  using T = transforms::RandomChoice;
  static constexpr const char* kName = "RandomChoice";
  static constexpr const char* kDoc = R"(
Applies one transform, chosen at random from a list.

It matches torchvision's `RandomChoice`.

Args:
    transforms: The transforms to choose from. There must be at least one.
    p: A weight for each transform, or None for equal probabilities. The weights need not add up
        to 1. None of them can be negative, and at least one must be positive.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.nested(t.transforms);
    parameters.optional("p", t.p);
  }

  static void check(T& t) {
    std::ranges::for_each(t.transforms, check_transform);
    t.p.resize(t.p.empty() ? t.transforms.size() : t.p.size(), 1);
    if (t.transforms.empty() || t.p.size() != t.transforms.size() || !(std::ranges::max(t.p) > 0)) {
      reject(
          "transforms must not be empty, and p must have one weight for each transform, with at "
          "least one above 0");
    }
    for (const double weight : t.p) {
      check_between(weight, 0, 1e18, "p");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    std::vector<SampleStep> steps;
    std::vector<double> ends(t.p.size());
    std::partial_sum(t.p.begin(), t.p.end(), ends.begin());
    const std::int64_t before = context.samples;
    std::int64_t most = before;
    for (const Transform& transform : t.transforms) {
      steps.push_back(context.bind_conditionally({transform}));
      most = std::max(most, std::exchange(context.samples, before));
    }
    context.samples = most;
    return [steps, ends](BranchPlan& plan, Random random, const PartnerSampler& partner) {
      const auto chosen =
          std::upper_bound(ends.begin(), ends.end() - 1, random.uniform(0, ends.back()));
      steps[static_cast<std::size_t>(chosen - ends.begin())](plan, random, partner);
    };
  }
};

template struct Registered<transforms::RandomChoice>;

}  // namespace dlcache

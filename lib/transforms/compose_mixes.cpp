#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::ComposeMixes> {
  using T = transforms::ComposeMixes;
  static constexpr const char* kName = "ComposeMixes";
  static constexpr const char* kDoc = R"(
Applies several mixing transforms in order, without mixing the samples that they load.

In a plain list such as `[Resize(size), MixUp(), CutMix()]`, the sample that `CutMix` loads goes
through `Resize` and `MixUp`. In `[Resize(size), ComposeMixes([MixUp(), CutMix()])]`, it goes
through `Resize` only.

Args:
    transforms: The mixing transforms to apply.
)";

  static void list(Parameters& parameters, T& t) { parameters.nested(t.transforms); }

  static void check(T& t) { std::ranges::for_each(t.transforms, check_transform); }

  static auto bind(const T& t, BindContext& context) {
    std::vector<SampleStep> steps;
    steps.reserve(t.transforms.size());
    for (const Transform& transform : t.transforms) {
      steps.push_back(context.bind_conditionally({transform}));
    }
    return
        [steps = std::move(steps)](BranchPlan& plan, Random random, const PartnerSampler& partner) {
          for (std::size_t i = 0; i < steps.size(); ++i) {
            steps[i](plan, random.branch(i), partner);
          }
        };
  }
};

template struct Registered<transforms::ComposeMixes>;

}  // namespace dlcache

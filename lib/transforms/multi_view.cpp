#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::MultiView> {
  using T = transforms::MultiView;
  static constexpr const char* kName = "MultiView";
  static constexpr const char* kDoc = R"(
Produces several augmented views of each sample, which is read and decoded only once.

Each array of the batch that transforms change becomes a list, with one entry for each view. The
transforms before `MultiView` use the same random values in all views. Those inside it and after
it draw their own values for each view.

A list can have only one `MultiView`. It cannot be inside `RandomApply` or `RandomChoice`.

Args:
    transforms: A list of transforms, or a single transform, for each view. There can be from 1
        to 64 views.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.nested(t.transforms, "Sequence[Sequence[Transform] | Transform]");
  }

  static void check(T& t) {
    constexpr std::size_t kMaxViews = 64;
    if (t.transforms.empty() || t.transforms.size() > kMaxViews) {
      reject("the number of views must be from 1 to {}", kMaxViews);
    }
    std::ranges::for_each(t.transforms, check_transform);
  }

  static SampleStep bind(const T& t, BindContext& context) {
    context.require_unconditional();
    if (context.views > 0) {
      reject("this transform can appear only once in the list");
    }
    context.views = t.transforms.size();
    return context.bind({t.transforms[context.view_number]});
  }
};

template struct Registered<transforms::MultiView>;

}  // namespace dlcache

#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::MultiView> {
  using T = transforms::MultiView;
  static constexpr const char* kName = "MultiView";
  static constexpr const char* kDoc = R"(
Makes a view of each sample with each list of steps, from one read and one decode.

Each array that transforms change becomes a list, with an entry for each view. The steps before this
one have the same draws in all views. Its own, and those after it, have separate draws in each.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.nested(t.transforms, "Sequence[Sequence[Transform] | Transform]");
  }

  static void check(T& t) {
    constexpr std::size_t kMaxViews = 64;
    if (t.transforms.empty() || t.transforms.size() > kMaxViews) {
      reject("it needs from 1 to {} views", kMaxViews);
    }
    std::ranges::for_each(t.transforms, check_transform);
  }

  static SampleStep bind(const T& t, BindContext& context) {
    context.require_unconditional();
    if (context.views > 0) {
      reject("it can be given only once");
    }
    context.views = t.transforms.size();
    return context.bind({t.transforms[context.view_number]});
  }
};

template struct Registered<transforms::MultiView>;

}  // namespace dlcache

#include <algorithm>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Compose> {
  using T = transforms::Compose;
  static constexpr const char* kName = "Compose";
  static constexpr const char* kDoc = R"(
Applies a list of transforms in order.

It matches torchvision's `Compose`. A loader also accepts a plain list, so you need `Compose`
only to group transforms, for example as one option of `RandomChoice`.

Args:
    transforms: The transforms to apply.
)";

  static void list(Parameters& parameters, T& t) { parameters.nested(t.transforms); }

  static void check(T& t) { std::ranges::for_each(t.transforms, check_transform); }

  static SampleStep bind(const T& t, BindContext& context) { return context.bind(t.transforms); }
};

template struct Registered<transforms::Compose>;

}  // namespace dlcache

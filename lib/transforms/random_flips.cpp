#include "transforms/traits.hpp"

namespace dlcache {

/// The two flips differ only in their axis.
template <typename T, bool kVertically>
struct FlipTraits {
  static void list(Parameters& parameters, T& t) {
    parameters.optional("p", t.p);
    parameters.keyword_only();
    parameters.optional("flip_index", t.flip_index);
  }

  static void check(T& t) { check_probability(t.p); }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return
        [p = t.p, swaps = t.p > 0 ? context.keypoint_swaps(t.flip_index)
                                  : std::vector<KeypointSwap>()](BranchPlan& plan, Random random) {
          if (random.uniform() < p) {
            plan.flip(kVertically);
            for (const KeypointSwap& swap : swaps) {
              plan.labels.reorder_keypoints(swap.annotation, swap.order);
            }
          }
        };
  }
};

template <>
struct TransformTraits<transforms::RandomHorizontalFlip>
    : FlipTraits<transforms::RandomHorizontalFlip, false> {
  static constexpr const char* kName = "RandomHorizontalFlip";
  static constexpr const char* kDoc = R"(
Swaps left and right with probability `p`.

`flip_index` gives each keypoint's mirror twin. None takes it from the cache, and () swaps none.
)";
};

template <>
struct TransformTraits<transforms::RandomVerticalFlip>
    : FlipTraits<transforms::RandomVerticalFlip, true> {
  static constexpr const char* kName = "RandomVerticalFlip";
  static constexpr const char* kDoc =
      "Swaps top and bottom with probability `p`. It mirrors, so it swaps keypoints too.";
};

template struct Registered<transforms::RandomHorizontalFlip>;
template struct Registered<transforms::RandomVerticalFlip>;

}  // namespace dlcache

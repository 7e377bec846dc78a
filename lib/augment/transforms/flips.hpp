#pragma once

#include "augment/traits.hpp"

namespace dlcache {

template <typename T, bool kVertically>
struct FlipTraits {
  static void walk(Members& members, T& t) {
    members("p", t.p);
    members("flip_index", t.flip_index);
  }

  static void check(T& t) { check_probability(t.p); }

  static auto bind(const T& t, BindContext& context) {
    context.move_pixels();
    return [p = t.p, swaps = t.p > 0 ? context.keypoint_swaps(t.flip_index)
                                     : std::vector<KeypointSwap>()](Plan& plan, Random random) {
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
};

template <>
struct TransformTraits<transforms::RandomVerticalFlip>
    : FlipTraits<transforms::RandomVerticalFlip, true> {
  static constexpr const char* kName = "RandomVerticalFlip";
};

}  // namespace dlcache

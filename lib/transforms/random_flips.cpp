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
Flips the sample from left to right, with probability `p`.

It matches torchvision's `RandomHorizontalFlip`. It also swaps each keypoint with its mirror
image, such as the left eye with the right eye.

Args:
    p: The probability of applying the transform, from 0 to 1.
    flip_index: For each keypoint, the index of its mirror image. For a nose, a left eye and a
        right eye, it is `(0, 2, 1)`. An empty tuple swaps no keypoints. None uses the cache's
        `metadata["flip_index"]`, and raises an error if keypoints are loaded and the cache has
        no such entry.
)";
};

template <>
struct TransformTraits<transforms::RandomVerticalFlip>
    : FlipTraits<transforms::RandomVerticalFlip, true> {
  static constexpr const char* kName = "RandomVerticalFlip";
  static constexpr const char* kDoc = R"(
Flips the sample upside down, with probability `p`.

It matches torchvision's `RandomVerticalFlip`. A vertical flip is a mirror image too, so it also
swaps left and right keypoints.

Args:
    p: The probability of applying the transform, from 0 to 1.
    flip_index: For each keypoint, the index of its mirror image. For a nose, a left eye and a
        right eye, it is `(0, 2, 1)`. An empty tuple swaps no keypoints. None uses the cache's
        `metadata["flip_index"]`, and raises an error if keypoints are loaded and the cache has
        no such entry.
)";
};

template struct Registered<transforms::RandomHorizontalFlip>;
template struct Registered<transforms::RandomVerticalFlip>;

}  // namespace dlcache

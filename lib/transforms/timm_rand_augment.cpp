#include <numeric>

#include "transforms/augment_ops.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::TimmRandAugment> {
  using T = transforms::TimmRandAugment;
  static constexpr const char* kName = "TimmRandAugment";
  static constexpr const char* kDoc = R"(
Applies timm's version of RandAugment.

It chooses `num_layers` operations at random, and applies each with probability `prob`. Masks,
boxes, keypoints and polygons follow the geometric operations. It needs images that are stored
as uint8 with 1 or 3 channels, and must come before `Normalize`.

Args:
    magnitude: The strength of the operations, from 0 to 100. Their nominal full strength is 10.
    num_layers: The number of operations to choose, from 0 to 64.
    prob: The probability that a chosen operation is applied, from 0 to 1.
    magnitude_std: The standard deviation of the normal noise that is added to each operation's
        magnitude, from 0 to 1e9. Above 100, the magnitude is instead drawn uniformly from 0 to
        `magnitude`.
    magnitude_max: Each operation's magnitude is clipped to the range from 0 to this number,
        which is at most 100.
    increasing: Selects one of timm's two lists of 15 operations. If True, it uses the list in
        which every operation gets stronger with the magnitude (timm's `inc1`).
    ops: The operations to choose from in place of those lists, by timm's names, such as
        `["ShearX", "Rotate", "ColorIncreasing"]`.
    weights: A positive weight for each of `ops`, or None for equal probabilities. With weights,
        operations are chosen without replacement, so `ops` needs at least `num_layers` entries.
    interpolation: `"nearest"`, `"bilinear"` or `"bicubic"`, or the same `InterpolationMode`.
        `"random"` chooses bilinear or bicubic with equal probability, as in timm.
    fill: The value for image pixels that the input does not cover, as one number or one for
        each channel. torchvision's dict form sets `mask_fill` too.
    mask_fill: The value for mask pixels that the input does not cover. If a mask is loaded, you
        must set it unless `fill` is 0.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("magnitude", t.magnitude);
    parameters.optional("num_layers", t.num_layers);
    parameters.keyword_only();
    parameters.optional("prob", t.prob);
    parameters.optional("magnitude_std", t.magnitude_std);
    parameters.optional("magnitude_max", t.magnitude_max);
    parameters.optional("increasing", t.increasing);
    parameters.optional("ops", t.ops);
    parameters.optional("weights", t.weights);
    parameters.optional("interpolation", t.interpolation);
    parameters.optional("fill", t.fill);
    parameters.optional("mask_fill", t.mask_fill);
  }

  static void check(T& t) {
    check_between(t.magnitude, 0, 100, "magnitude");
    check_range(t.num_layers, 0, 64, "num_layers");
    check_between(t.prob, 0, 1, "prob");
    check_between(t.magnitude_std, 0, 1e9, "magnitude_std");
    check_between(t.magnitude_max, 0, 100, "magnitude_max");
    for (const double weight : t.weights) {
      check_between(weight, 1e-9, 1e9, "weights");
    }
    if (!t.weights.empty() &&
        (t.weights.size() != t.ops.size() || std::ssize(t.ops) < t.num_layers)) {
      reject(
          "weights must have one number for each entry of ops, and ops must then have at least "
          "num_layers entries");
    }
    Augmenter::check(t);
  }

  static auto bind(const T& t, BindContext& context) {
    return [t, choices = choices_of(t), augmenter = Augmenter(t, context)](BranchPlan& plan,
                                                                           Random random) {
      std::vector<double> weights = t.weights;
      for (std::int64_t i = 0; i < t.num_layers; ++i) {
        const Op op =
            weights.empty() ? draw_one_of(choices, random) : choices[take_one(weights, random)];
        if (random.uniform() < t.prob) {
          augmenter.apply_timm(plan, op, {t.magnitude, t.magnitude_std, t.magnitude_max}, random);
        }
      }
    };
  }

 private:
  using Op = transforms::AugmentOp;

  static std::vector<Op> choices_of(const T& t) {
    using enum Op;
    if (!t.ops.empty()) {
      return t.ops;
    }
    std::vector choices = {auto_contrast, equalize, invert,          rotate,         solarize_add,
                           shear_x,       shear_y,  translate_x_rel, translate_y_rel};
    if (t.increasing) {
      choices.insert(choices.end(),
                     {posterize_increasing, solarize_increasing, color_increasing,
                      contrast_increasing, brightness_increasing, sharpness_increasing});
    } else {
      choices.insert(choices.end(), {posterize, solarize, color, contrast, brightness, sharpness});
    }
    return choices;
  }

  /// Draws a number by these weights, and sets its weight to 0.
  static std::size_t take_one(std::vector<double>& weights, Random& random) {
    double rest = random.uniform(0, std::accumulate(weights.begin(), weights.end(), 0.0));
    std::size_t chosen = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      chosen = weights[i] > 0 && rest >= 0 ? i : chosen;
      rest -= weights[i];
    }
    weights[chosen] = 0;
    return chosen;
  }
};

template struct Registered<transforms::TimmRandAugment>;

}  // namespace dlcache

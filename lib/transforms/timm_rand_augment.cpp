#include <numeric>

#include "transforms/augment_ops.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::TimmRandAugment> {
  using T = transforms::TimmRandAugment;
  static constexpr const char* kName = "TimmRandAugment";
  static constexpr const char* kDoc = R"(
timm's RandAugment. It draws `num_layers` operations, and runs each with probability `prob`.

Args:
    magnitude: An operation has its full strength at 10.
    num_layers: The number of operations that are drawn.
    prob: The probability that a drawn operation runs.
    magnitude_std: Each operation's magnitude is normal with this deviation. Above 100, it is
        uniform from 0 to `magnitude`.
    magnitude_max: A drawn magnitude is clipped to this.
    increasing: Takes timm's list in which every operation grows with its magnitude.
    ops: timm's names of the operations to draw from, such as "ShearX", in place of its list.
    weights: A weight for each of `ops`, which are then drawn without replacement.
    interpolation: "random" is bilinear or bicubic, at even odds for each warp.
    fill: The value of what a warp uncovers.
    mask_fill: That value for masks.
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
      reject("weights needs a number for each of ops, of which there must be at least num_layers");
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

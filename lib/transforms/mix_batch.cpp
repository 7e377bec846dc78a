#include <algorithm>
#include <cmath>

#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct Names<transforms::MixMode> {
  static constexpr std::array kAll = {"batch", "pair", "elem"};
};

template <>
struct TransformTraits<transforms::MixBatch> {
  using T = transforms::MixBatch;
  static constexpr const char* kName = "MixBatch";
  static constexpr const char* kDoc = R"(
Applies mixup or CutMix within a batch, as timm's `Mixup` does.

In a batch of `B` samples, sample `i` is mixed with sample `B - 1 - i`. The middle sample of an
odd batch is not mixed. No other samples are read. A class label becomes a float32 vector with a
weight for each class. If both mixup and CutMix are off, it only smooths the labels.

The samples must have the same size. Masks and dense fields cannot be blended, so they need
`mixup_alpha=0`. It cannot be inside `RandomApply` or `RandomChoice`.

Args:
    mixup_alpha: The blending weight is drawn from `Beta(mixup_alpha, mixup_alpha)`. It is from
        0.001 to 1e6, or 0 to turn mixup off.
    cutmix_alpha: The pasted fraction of the area is drawn from
        `Beta(cutmix_alpha, cutmix_alpha)`. It is from 0.001 to 1e6, or 0 to turn CutMix off.
    cutmix_minmax: The `(min, max)` range of each side of the pasted rectangle, as a fraction of
        the image's side, within 0 to 1. Setting it turns CutMix on, and overrides
        `cutmix_alpha`.
    prob: The probability of mixing at all, from 0 to 1.
    switch_prob: The probability of CutMix instead of mixup when both are on, from 0 to 1.
    mode: `"batch"` draws the random values once for the batch, `"pair"` once for each pair of
        samples, and `"elem"` once for each sample.
    label_smoothing: The fraction of each label that is spread evenly over all classes, from 0
        to 1. It also applies to samples that are not mixed.
    num_classes: The length of a mixed label, from 1 to 10000000. None uses the number of
        classes in the cache.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("mixup_alpha", t.mixup_alpha);
    parameters.optional("cutmix_alpha", t.cutmix_alpha);
    parameters.optional("cutmix_minmax", t.cutmix_minmax);
    parameters.optional("prob", t.prob);
    parameters.optional("switch_prob", t.switch_prob);
    parameters.optional("mode", t.mode);
    parameters.keyword_only();
    parameters.optional("label_smoothing", t.label_smoothing);
    parameters.optional("num_classes", t.num_classes);
  }

  static void check(T& t) {
    check_between(t.mixup_alpha, t.mixup_alpha == 0 ? 0 : 1e-3, 1e6, "mixup_alpha");
    check_between(t.cutmix_alpha, t.cutmix_alpha == 0 ? 0 : 1e-3, 1e6, "cutmix_alpha");
    check_interval(t.cutmix_minmax.value_or(std::array{0.0, 1.0}), 0, 1, "cutmix_minmax");
    check_between(t.prob, 0, 1, "prob");
    check_between(t.switch_prob, 0, 1, "switch_prob");
    check_between(t.label_smoothing, 0, 1, "label_smoothing");
    check_range(t.num_classes.value_or(1), 1, 10'000'000, "num_classes");
  }

  static void bind(const T& t, BindContext& context) {
    if (t.mixup_alpha > 0) {
      context.require_only_images("Set mixup_alpha=0");
    }
    context.mix_pairs(t.num_classes);
    context.require_mixable_fields();
    context.add_batch_step([t, frames = context.frames()](std::span<SamplePlan> plans,
                                                          std::size_t number, Random random) {
      const std::size_t samples = plans.size() / frames;
      for (std::size_t i = 0; i < samples / 2 * frames; ++i) {
        const std::size_t first = i / frames;
        const std::size_t second = samples - 1 - first;
        const auto draws = [&](std::size_t sample) {
          if (t.mode == transforms::MixMode::batch) {
            return random;
          }
          return random.branch(t.mode == transforms::MixMode::pair ? first : sample);
        };
        naming_sample(plans[i], [&] {
          mix_pair(t,
                   {&plans[i].branches[number],
                    &plans[(second * frames) + (i % frames)].branches[number]},
                   {draws(first), draws(second)});
        });
      }
      for (const SamplePlan& plan : plans) {
        plan.branches[number].labels.smooth(t.label_smoothing);
      }
    });
  }

 private:
  static bool pastes(const T& t) { return t.cutmix_alpha > 0 || t.cutmix_minmax; }

  static void mix_pair(const T& t, std::array<BranchPlan*, 2> pair, std::array<Random, 2> draws) {
    if (t.mixup_alpha == 0 && !pastes(t)) {
      return;
    }
    pair[0]->transform = pair[1]->transform = kName;
    pair[0]->require_size_of(*pair[1]);
    const std::array mixes = {draws[0].uniform() < t.prob, draws[1].uniform() < t.prob};
    if (!mixes[0] && !mixes[1]) {
      return;
    }
    for (BranchPlan* plan : pair) {
      std::ranges::for_each(plan->images, &ImagePlan::share);
    }
    std::array others = {*pair[1], *pair[0]};
    for (std::size_t i = 0; i < 2; ++i) {
      if (mixes[i]) {
        mix_into(t, *pair[i], std::move(others[i]), draws[i]);
      }
    }
  }

  static void mix_into(const T& t, BranchPlan& plan, BranchPlan other, Random random) {
    if (!pastes(t) || (t.mixup_alpha > 0 && random.uniform() >= t.switch_prob)) {
      plan.blend(std::move(other), draw_beta(t.mixup_alpha, random));
      return;
    }
    const double share = t.cutmix_minmax ? 0 : std::sqrt(draw_beta(t.cutmix_alpha, random));
    const auto draw_range = [&](std::int64_t side) {
      const auto part = [&](double fraction) {
        return static_cast<std::int64_t>(real(side) * fraction);
      };
      if (const auto& range = t.cutmix_minmax) {
        const std::int64_t least = part((*range)[0]);
        const std::int64_t size =
            draw_between(least, std::max(part((*range)[1]) - 1, least), random);
        const std::int64_t start = random.below(side - size + 1);
        return Slice{start, start + size};
      }
      const std::int64_t start = random.below(side) - (part(share) / 2);
      return Slice{std::max<std::int64_t>(start, 0), std::min(start + part(share), side)};
    };
    const Slice rows = draw_range(plan.height());
    const Slice columns = draw_range(plan.width());
    plan.paste(std::move(other), rows, columns);
  }
};

template struct Registered<transforms::MixBatch>;

}  // namespace dlcache

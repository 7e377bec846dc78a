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
timm's Mixup, which mixes sample i of a batch of B with sample B - 1 - i, and reads no other.

Args:
    mixup_alpha: Blends with a share from Beta(alpha, alpha). 0 switches that off.
    cutmix_alpha: Pastes a rectangle with such a share of the area. 0 switches that off.
    cutmix_minmax: Pastes a rectangle whose sides are shares from this range instead.
    prob: The probability of mixing at all.
    switch_prob: The probability of pasting, if blending is on too.
    mode: Draws once for each "batch", each "pair" or each "elem".
    label_smoothing: The share of each label that is spread over all classes, mixed or not.
    num_classes: None takes the cache's.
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

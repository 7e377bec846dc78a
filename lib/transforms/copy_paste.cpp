#include <algorithm>
#include <cmath>

#include "transforms/instance_checks.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::CopyPaste> {
  using T = transforms::CopyPaste;
  static constexpr const char* kName = "CopyPaste";
  static constexpr const char* kDoc = R"(
Pastes instances, cut out along their polygons, from the mirrored sample or another one.

An instance is a candidate if it has a polygon, and its box covers less than `max_overlap` of
every box in the sample. The boxes and polygons beneath a pasted instance do not change. Nothing
is pasted into a sample that has no instances. The loader must load boxes and polygons, and the
dataset cannot be a view of clips.

It matches Ultralytics' `CopyPaste`.

Args:
    share: The fraction of the candidates to paste, from 0 to 1. Those with the least overlap
        are pasted first.
    mirror: If True, the instances come from a horizontally flipped copy of the sample. If
        False, they come from another random sample, which goes through the transforms before
        this one and must have the same size.
    max_overlap: The limit on the fraction of an existing box that a candidate's box covers,
        from 0 to 1.
    margin: Pixels up to this distance above, below or beside a polygon are pasted too. It is in
        pixels, from 0 to 100.
    flip_index: The keypoints to swap when `mirror` is True, as in `RandomHorizontalFlip`.
)";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("share", t.share);
    parameters.keyword_only();
    parameters.optional("mirror", t.mirror);
    parameters.optional("max_overlap", t.max_overlap);
    parameters.optional("margin", t.margin);
    parameters.optional("flip_index", t.flip_index);
  }

  static void check(T& t) {
    check_between(t.share, 0, 1, "share");
    check_between(t.max_overlap, 0, 1, "max_overlap");
    check_between(t.margin, 0, 100, "margin");
  }

  static auto bind(const T& t, BindContext& context) {
    require_loaded_boxes(context);
    require_single_frames(context);
    if (!context.has(Kind::polygons)) {
      reject("this transform needs polygons, but no polygons field is loaded");
    }
    context.mix(t.mirror ? 0 : 1, {});
    if (!t.mirror) {
      context.require_mixable_fields();
    }
    auto swaps = t.mirror ? context.keypoint_swaps(t.flip_index) : std::vector<KeypointSwap>();
    return [t, swaps = std::move(swaps)](BranchPlan& plan, Random random,
                                         const PartnerSampler& partner) {
      if (plan.labels.instances() == 0) {
        return;
      }
      BranchPlan other = t.mirror ? plan : partner(random.branch(0));
      plan.require_size_of(other);
      if (t.mirror) {
        other.flip(false);
      }
      for (const KeypointSwap& swap : swaps) {
        other.labels.reorder_keypoints(swap.annotation, swap.order);
      }
      keep_chosen(t, plan.labels.boxes(), other.labels);
      plan.paste_instances(std::move(other), t.margin);
    };
  }

 private:
  static void keep_chosen(const T& t, std::span<const Rect> beneath, Labels& offered) {
    // Each candidate has its largest overlap, and its number among the candidates.
    std::vector<std::pair<double, std::size_t>> candidates;
    offered.keep_if([&](const InstanceFacts& facts) {
      double overlap = 0;
      for (const Rect& box : beneath) {
        overlap =
            std::max(overlap, box.empty() ? 0 : box.intersection(facts.box).area() / box.area());
      }
      const bool is_candidate = facts.has_polygon && overlap < t.max_overlap;
      if (is_candidate) {
        candidates.emplace_back(overlap, candidates.size());
      }
      return is_candidate;
    });
    std::ranges::sort(candidates);
    std::vector<bool> chosen(candidates.size());
    const auto count = static_cast<std::size_t>(std::rint(t.share * real(std::ssize(candidates))));
    for (std::size_t i = 0; i < count; ++i) {
      chosen[candidates[i].second] = true;
    }
    std::size_t next = 0;
    offered.keep_if([&](const InstanceFacts& /*facts*/) -> bool { return chosen[next++]; });
  }
};

template struct Registered<transforms::CopyPaste>;

}  // namespace dlcache

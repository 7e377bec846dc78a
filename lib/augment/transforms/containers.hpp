#pragma once

#include <algorithm>
#include <numeric>
#include <utility>

#include "augment/catalog.hpp"
#include "augment/traits.hpp"

namespace dlcache {

template <>
struct TransformTraits<transforms::Compose> {
  using T = transforms::Compose;
  static constexpr const char* kName = "Compose";

  static void walk(Members& members, T& t) { walk_transforms(members, t.transforms); }

  static void check(T& t) { std::ranges::for_each(t.transforms, check_transform); }

  /// Not as a random transform: those inside say whether they are.
  static Action bind(const T& t, BindContext& context) { return context.bind(t.transforms); }
};

inline Action bind_conditionally(const std::vector<Transform>& transforms, BindContext& context) {
  const bool before = std::exchange(context.conditional, true);
  Action action = context.bind(transforms);
  context.conditional = before;
  return action;
}

template <>
struct TransformTraits<transforms::RandomApply> {
  using T = transforms::RandomApply;
  static constexpr const char* kName = "RandomApply";

  static void walk(Members& members, T& t) {
    walk_transforms(members, t.transforms);
    members("p", t.p);
  }

  static void check(T& t) {
    std::ranges::for_each(t.transforms, check_transform);
    check_probability(t.p);
  }

  static auto bind(const T& t, BindContext& context) {
    return [p = t.p, action = bind_conditionally(t.transforms, context)](
               Plan& plan, Random random, const PartnerSampler& partner) {
      if (random.uniform() < p) {
        action(plan, random, partner);
      }
    };
  }
};

template <>
struct TransformTraits<transforms::RandomChoice> {
  using T = transforms::RandomChoice;
  static constexpr const char* kName = "RandomChoice";

  static void walk(Members& members, T& t) {
    walk_transforms(members, t.transforms);
    members("p", t.p);
  }

  static void check(T& t) {
    std::ranges::for_each(t.transforms, check_transform);
    t.p.resize(t.p.empty() ? t.transforms.size() : t.p.size(), 1);
    if (t.transforms.empty() || t.p.size() != t.transforms.size() || !(std::ranges::max(t.p) > 0)) {
      reject("it needs one or more transforms, and p needs a weight for each, not all 0");
    }
    for (const double weight : t.p) {
      check_between(weight, 0, 1e18, "p");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    std::vector<Action> actions;
    std::vector<double> ends(t.p.size());
    std::partial_sum(t.p.begin(), t.p.end(), ends.begin());
    const std::int64_t before = context.samples;
    std::int64_t most = before;
    for (const Transform& transform : t.transforms) {
      actions.push_back(bind_conditionally({transform}, context));
      most = std::max(most, std::exchange(context.samples, before));
    }
    context.samples = most;
    return [actions, ends](Plan& plan, Random random, const PartnerSampler& partner) {
      const auto chosen =
          std::upper_bound(ends.begin(), ends.end() - 1, random.uniform(0, ends.back()));
      actions[static_cast<std::size_t>(chosen - ends.begin())](plan, random, partner);
    };
  }
};

}  // namespace dlcache

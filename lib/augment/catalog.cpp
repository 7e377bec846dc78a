#include "augment/catalog.hpp"

#include <array>

#include "augment/transforms/blurs.hpp"
#include "augment/transforms/center_crop.hpp"
#include "augment/transforms/color_jitter.hpp"
#include "augment/transforms/containers.hpp"
#include "augment/transforms/flips.hpp"
#include "augment/transforms/gaussian_noise.hpp"
#include "augment/transforms/grayscale.hpp"
#include "augment/transforms/instances.hpp"
#include "augment/transforms/keypoint_crop.hpp"
#include "augment/transforms/letter_box.hpp"
#include "augment/transforms/mixes.hpp"
#include "augment/transforms/mosaic.hpp"
#include "augment/transforms/normalize.hpp"
#include "augment/transforms/pads.hpp"
#include "augment/transforms/rand_augment.hpp"
#include "augment/transforms/random_affine.hpp"
#include "augment/transforms/random_crop.hpp"
#include "augment/transforms/random_equalize.hpp"
#include "augment/transforms/random_erasing.hpp"
#include "augment/transforms/random_hsv.hpp"
#include "augment/transforms/random_perspective.hpp"
#include "augment/transforms/random_resized_crop.hpp"
#include "augment/transforms/random_rotate90.hpp"
#include "augment/transforms/random_rotation.hpp"
#include "augment/transforms/render_keypoints.hpp"
#include "augment/transforms/resize.hpp"
#include "augment/transforms/to_dtype.hpp"

namespace dlcache {
namespace {

/// Calls `body(rules, value)` for whichever transform it is.
template <typename Variant, typename Body>
auto with_traits(Variant& transform, const Body& body) {
  std::string_view name;
  try {
    return std::visit(
        [&]<typename T>(T& value) {
          name = TransformTraits<std::remove_const_t<T>>::kName;
          return body(TransformTraits<std::remove_const_t<T>>(), value);
        },
        transform);
  } catch (const WrongType& error) {
    throw error.within(name);
  } catch (const std::invalid_argument& error) {
    reject("{}: {}", name, error.what());
  }
}

/// A function that takes random numbers makes the pipeline random.
template <typename Function>
Action as_action(Function function, std::string_view name, BindContext& context) {
  constexpr bool kFixed = std::is_invocable_v<Function, Plan&>;
  context.is_random |= !kFixed && !std::is_same_v<Function, Action>;
  return [own = std::move(function), name](Plan& plan, [[maybe_unused]] Random random,
                                           [[maybe_unused]] const PartnerSampler& partner) {
    if constexpr (kFixed) {
      own(plan);
    } else if constexpr (std::is_invocable_v<Function, Plan&, Random>) {
      own(plan, random);
    } else {
      own(plan, random, partner);
    }
    plan.name_effects(name);
  };
}

template <typename... T>
Transform make_named(std::string_view name, std::type_identity<std::variant<T...>> /*all*/) {
  const std::array names = {std::string_view(TransformTraits<T>::kName)...};
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) {
    reject("there is no transform {}; there are {}", quote(name), quote_all(names, names.size()));
  }
  return std::array{Transform(T())...}[static_cast<std::size_t>(found - names.begin())];
}

}  // namespace

void check_transform(Transform& transform) {
  with_traits(transform, [](auto traits, auto& value) { traits.check(value); });
}

Json transform_to_json(Transform transform) {
  return with_traits(transform, [](auto traits, auto& value) {
    Members members;
    std::string name = traits.kName;
    members("name", name);
    traits.walk(members, value);
    return members.written();
  });
}

Transform transform_from_json(const Json& json) {
  Members members(json, "the transform");
  std::string name;
  members.required("name", name);
  Transform transform = make_named(name, std::type_identity<Transform>());
  with_traits(transform, [&](auto traits, auto& value) {
    traits.walk(members, value);
    members.refuse_unknown();
    traits.check(value);
  });
  return transform;
}

Action bind_transform(const Transform& transform, BindContext& context) {
  return with_traits(transform, [&](auto traits, const auto& value) {
    if constexpr (std::is_void_v<decltype(traits.bind(value, context))>) {
      traits.bind(value, context);
      return Action();
    } else {
      return as_action(traits.bind(value, context), traits.kName, context);
    }
  });
}

void walk_transforms(Members& members, std::vector<Transform>& transforms) {
  std::vector<Json> list(transforms.size());
  std::ranges::transform(transforms, list.begin(), transform_to_json);
  members("transforms", list);
  if (members.reading()) {
    transforms.resize(list.size());
    std::ranges::transform(list, transforms.begin(), transform_from_json);
  }
}

}  // namespace dlcache

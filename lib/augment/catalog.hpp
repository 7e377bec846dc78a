// What can be done with any transform. Each names the transform in a wrong argument.
#pragma once

#include "augment/bind_context.hpp"
#include "base/json.hpp"

namespace dlcache {

/// Refuses wrong parameters, and expands short forms.
void check_transform(Transform& transform);

/// An object of its parameters and its "name".
Json transform_to_json(Transform transform);

/// Checks it too.
Transform transform_from_json(const Json& json);

/// Takes a checked transform. The action is null if it does nothing to a sample's plan.
Action bind_transform(const Transform& transform, BindContext& context);

/// A member that is a list of transforms.
void walk_transforms(Members& members, std::vector<Transform>& transforms);

}  // namespace dlcache

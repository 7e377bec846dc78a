// What can be done with any transform. The alternatives of `Transform` are the table of all of
// them. Each function here puts the transform's name in front of a message about a wrong parameter.
#pragma once

#include "transforms/bind_context.hpp"
#include "transforms/parameters.hpp"

namespace dlcache {

/// The functions of one transform, which take a Transform that holds that alternative.
struct TransformType {
  const char* name;
  const char* doc;
  void (*list)(Parameters&, Transform&);
  void (*check)(Transform&);
  SampleStep (*bind)(const Transform&, BindContext&);
};

/// Each transform's file instantiates this. The linker reports one that does not.
template <typename T>
struct Registered {
  static TransformType type();
};

/// Refuses wrong parameters, and expands short forms such as one number for a size.
void check_transform(Transform& transform);

/// Returns an object that has the parameters and the transform's "name".
Json transform_to_json(Transform transform);
/// Reads such an object, and checks the transform.
Transform transform_from_json(const Json& json);
/// Reads or writes the member "transforms", which is a list of such objects.
void walk_transforms(JsonMembers& members, std::vector<Transform>& transforms);

/// The transform must have been checked.
SampleStep bind_transform(const Transform& transform, BindContext& context);

/// Returns [name, documentation, parameters, defaults] for every transform, where a parameter is
/// the members of a `Parameters::Entry` in order. The Python package makes its classes from this.
Json describe_transforms();

}  // namespace dlcache

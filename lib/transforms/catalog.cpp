#include "transforms/catalog.hpp"

#include <algorithm>

namespace dlcache {
namespace {

struct CatalogEntry {
  TransformType (*type)();
  Transform (*with_defaults)();
};

template <typename... T>
constexpr auto make_catalog(std::type_identity<std::variant<T...>> /*all*/) {
  return std::array{CatalogEntry{&Registered<T>::type, [] { return Transform(T()); }}...};
}

/// It has the order of the variant.
constexpr auto kCatalog = make_catalog(std::type_identity<Transform>());

/// Returns `body(type)` for the transform's type, and names the transform in a wrong argument.
template <typename Body>
auto with_type(const Transform& transform, const Body& body) {
  const TransformType type = kCatalog.at(transform.index()).type();
  try {
    return body(type);
  } catch (const WrongType& error) {
    throw error.within(type.name);
  } catch (const std::invalid_argument& error) {
    reject("{}: {}", type.name, error.what());
  }
}

}  // namespace

void check_transform(Transform& transform) {
  with_type(transform, [&](const TransformType& type) { type.check(transform); });
}

Json transform_to_json(Transform transform) {
  return with_type(transform, [&](const TransformType& type) {
    JsonMembers members;
    std::string name = type.name;
    members("name", name);
    Parameters parameters(members);
    type.list(parameters, transform);
    return members.written();
  });
}

Transform transform_from_json(const Json& json) {
  JsonMembers members(json, "the transform");
  std::string name;
  members.required("name", name);
  std::vector<std::string_view> names;
  for (const CatalogEntry& entry : kCatalog) {
    if (names.emplace_back(entry.type().name) == name) {
      Transform transform = entry.with_defaults();
      with_type(transform, [&](const TransformType& type) {
        Parameters parameters(members);
        type.list(parameters, transform);
        members.refuse_unknown();
        type.check(transform);
      });
      return transform;
    }
  }
  reject("there is no transform named {}. The transforms are {}", quote(name),
         quote_all(names, names.size()));
}

void walk_transforms(JsonMembers& members, std::vector<Transform>& transforms) {
  std::vector<Json> list(transforms.size());
  std::ranges::transform(transforms, list.begin(), transform_to_json);
  members("transforms", list);
  if (members.reading()) {
    transforms.resize(list.size());
    std::ranges::transform(list, transforms.begin(), transform_from_json);
  }
}

void Parameters::nested(std::vector<Transform>& transforms, const char* type) {
  entries_.push_back({"transforms", type, true, keyword_only_});
  walk_transforms(*members_, transforms);
}

SampleStep bind_transform(const Transform& transform, BindContext& context) {
  return with_type(transform,
                   [&](const TransformType& type) { return type.bind(transform, context); });
}

Json describe_transforms() {
  Json all = Json::array();
  for (const auto& [type, with_defaults] : kCatalog) {
    Transform defaults = with_defaults();
    JsonMembers members;
    Parameters parameters(members);
    type().list(parameters, defaults);
    Json list = Json::array();
    for (const Parameters::Entry& entry : parameters.entries()) {
      list.push_back(
          Json::array({entry.name, entry.type, entry.is_required, entry.is_keyword_only}));
    }
    all.push_back(Json::array({type().name, type().doc, list, members.written()}));
  }
  return all;
}

}  // namespace dlcache

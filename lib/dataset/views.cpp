#include "dataset/views.hpp"

#include <cmath>

#include "dataset/pipeline.hpp"
#include "dataset/view_mapping.hpp"
#include "transforms/checks.hpp"

namespace dlcache {
namespace {

/// In the order of View.
constexpr std::array kNames = {"Windows", "RandomWindows", "Clips"};
constexpr std::int64_t kMaxClipLength = 1 << 16;
constexpr std::int64_t kMaxSteps = std::int64_t{1} << 31;

/// JSON has no NaN, so that is "nan", as in a cache's nodata.
void walk_fill(JsonMembers& members, views::Fill& fill) {
  Json json = Json::object();
  for (const auto& [name, values] : fill) {
    for (const double value : values) {
      json[name].push_back(std::isnan(value) ? Json("nan") : Json(value));
    }
  }
  members("fill", json);
  if (!json.is_object()) {
    throw WrongType("fill", "an object", json);
  }
  for (const auto& member : json.items()) {
    std::vector<Json> values;
    read_json(member.value(), "fill", values);
    std::vector<double>& numbers = fill[member.key()] = {};
    for (const Json& value : values) {
      read_json(value == "nan" ? Json(NAN) : value, "fill", numbers.emplace_back());
    }
  }
}

void walk(JsonMembers& members, views::Windows& view) {
  members.required("size", view.size);
  members("stride", view.stride);
  walk_fill(members, view.fill);
}

void walk(JsonMembers& members, views::RandomWindows& view) {
  members.required("size", view.size);
  members.required("count", view.count);
  members("overhang", view.overhang);
  walk_fill(members, view.fill);
}

void walk(JsonMembers& members, views::Clips& view) {
  members("length", view.length);
  members("stride", view.stride);
  members("dilation", view.dilation);
  members("group", view.group);
  members("reverse", view.reverse);
  members("drift", view.drift);
  members("tracks", view.tracks);
  members("skip_short", view.skip_short);
}

void check(views::Windows& view) {
  check_size(view.size);
  view.stride = view.stride.empty() ? view.size : view.stride;
  check_range(std::ssize(view.stride), 1, 2, "the length of stride");
  view.stride = {view.stride.front(), view.stride.back()};
  for (const std::int64_t stride : view.stride) {
    check_range(stride, 1, kMaxSteps, "stride");
  }
}

void check(views::RandomWindows& view) {
  check_size(view.size);
  check_range(view.count, 1, kMaxBytes, "count");
  check_range(view.overhang, 0, std::ranges::min(view.size) - 1, "overhang");
}

void check(views::Clips& view) {
  check_range(view.length, 1, kMaxClipLength, "length");
  check_range(view.stride, 1, kMaxSteps, "stride");
  check_range(std::ssize(view.dilation), 1, kMaxClipLength, "the number of dilations");
  for (const std::int64_t dilation : view.dilation) {
    check_range(dilation, 1, kMaxSteps, "each dilation");
  }
  check_between(view.reverse, 0, 1, "reverse");
  check_range(view.drift, 0, kMaxSteps, "drift");
}

}  // namespace

View view_from_json(const Json& json) {
  JsonMembers members(json, "the view");
  std::string name;
  members.required("name", name);
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    reject("there is no view named {}. The views are {}", quote(name), quote_all(kNames));
  }
  View view = std::array<View, 3>{views::Windows(), views::RandomWindows(),
                                  views::Clips()}[static_cast<std::size_t>(found - kNames.begin())];
  std::visit([&](auto& own) { walk(members, own); }, view);
  members.refuse_unknown();
  return view;
}

Dataset make_view(const Dataset& dataset, View view) {
  const std::shared_ptr<const DatasetImpl>& beneath = DatasetImpl::of(dataset);
  if (beneath->mapping) {
    reject("the dataset is already a view, and a view cannot be made from another view");
  }
  JsonMembers members;
  std::string name = kNames.at(view.index());
  members("name", name);
  std::shared_ptr<ViewMapping> mapping = std::visit(
      [&](auto& own) {
        check(own);
        walk(members, own);
        return make_view_mapping(*beneath, own);
      },
      view);
  mapping->beneath = beneath;
  mapping->description = dump_json(members.written());
  for (Field& added : std::span(mapping->fields).subspan(beneath->fields().size())) {
    while (std::ranges::count(beneath->fields(), added.name, &Field::name) > 0) {
      added.name.insert(0, "view_");
    }
  }

  auto impl = std::make_shared<DatasetImpl>(*beneath);
  impl->rows = Rows::of_ranges({{0, mapping->size}});
  impl->is_subset = false;
  impl->concatenation = nullptr;
  impl->identity += " through " + mapping->description;
  impl->mapping = mapping;
  std::vector<std::string> names;
  for (const Field& field : mapping->fields) {
    names.push_back(field.name);
  }
  // Binding the fields refuses a fill that does not suit them.
  const Pipeline checked(impl, names, {}, false);
  return DatasetImpl::as_dataset(std::move(impl));
}

}  // namespace dlcache

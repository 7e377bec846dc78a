#include "augment/views.hpp"

#include <cmath>

#include "augment/pipeline.hpp"
#include "augment/traits.hpp"
#include "sampling/view_mappings.hpp"

namespace dlcache {
namespace {

/// In the order of View.
constexpr std::array kNames = {"Windows", "RandomWindows", "Clips"};
constexpr std::int64_t kMaxClipLength = 1 << 16;
constexpr std::int64_t kMaxSteps = std::int64_t{1} << 31;

/// JSON has no NaN, so that is "nan", as in a cache's nodata.
void walk_fill(Members& members, views::Fill& fill) {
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

void walk(Members& members, views::Windows& view) {
  members.required("size", view.size);
  members("stride", view.stride);
  walk_fill(members, view.fill);
}

void walk(Members& members, views::RandomWindows& view) {
  members.required("size", view.size);
  members.required("count", view.count);
  members("overhang", view.overhang);
  walk_fill(members, view.fill);
}

void walk(Members& members, views::Clips& view) {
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
  check_range(std::ssize(view.stride), 1, 2, "the count of numbers in stride");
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
  check_range(std::ssize(view.dilation), 1, kMaxClipLength, "the count of dilations");
  for (const std::int64_t dilation : view.dilation) {
    check_range(dilation, 1, kMaxSteps, "a dilation");
  }
  check_between(view.reverse, 0, 1, "reverse");
  check_range(view.drift, 0, kMaxSteps, "drift");
}

/// Reads one field of a view's samples as a loader without transforms would.
class FieldReader {
 public:
  FieldReader(const std::shared_ptr<const DatasetImpl>& view, const Field& field)
      : pipeline_(view, needed_for(*view, field), {}, false) {}

  [[nodiscard]] std::vector<Array> read(std::int64_t index) const {
    Reads reads;
    std::vector<Plan> plans(pipeline_.frames());
    std::vector<ValueSlice> others(plans.size() * pipeline_.others());
    pipeline_.plan({index, Random{static_cast<std::uint64_t>(index)}, {}, &reads}, plans, others);
    const Output& output = pipeline_.outputs()[0];
    if (output.from != Output::From::annotation) {
      for (const Plan& plan : plans) {
        pipeline_.read_ahead(plan);
      }
      reads.run_all(allocate);
    }
    std::vector<Array> frames;
    for (const Plan& plan : plans) {
      const Extents shape = pipeline_.shape(output, plan);
      const Array& array =
          frames.emplace_back(make_array(output.field.dtype, Shape(shape.begin(), shape.end())));
      pipeline_.for_frame(plan,
                          [&] { pipeline_.write(output, plan, {array.data.get(), array.dtype}); });
    }
    return frames;
  }

 private:
  /// A window drops an instance from all fields at once, and coordinates end at the image's edge.
  static std::vector<std::string> needed_for(const DatasetImpl& view, const Field& field) {
    const auto of_instances = [](const Field& f) {
      return f.per_instance || f.kind == Kind::polygons;
    };
    std::vector<std::string> names = {field.name};
    for (const Field& other : view.fields()) {
      const bool is_raster = other.kind == Kind::image || other.kind == Kind::mask;
      const bool moves = of_instances(field) || field.kind == Kind::keypoints;
      if (other.name != field.name && view.mapping->has_windows && moves &&
          (of_instances(other) || is_raster)) {
        names.push_back(other.name);
      }
    }
    return names;
  }

  Pipeline pipeline_;
};

}  // namespace

View view_from_json(const Json& json) {
  Members members(json, "the view");
  std::string name;
  members.required("name", name);
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    reject("there is no view {}; there are {}", quote(name), quote_all(kNames));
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
    reject("the dataset is a view already, and views do not nest");
  }
  Members members;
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
  impl->identity += " through " + mapping->description;
  impl->mapping = mapping;
  const auto whole = std::make_shared<const DatasetImpl>(*impl);
  for (const Field& field : mapping->fields) {
    impl->readers.emplace_back([reader = std::make_shared<const FieldReader>(whole, field)](
                                   std::int64_t number) { return reader->read(number); });
  }
  return DatasetImpl::as_dataset(std::move(impl));
}

}  // namespace dlcache

#include <algorithm>

#include "base/stopwatch.hpp"
#include "store/schema.hpp"
#include "transforms/traits.hpp"

namespace dlcache {

/// A bound Callback. It renders the plan so far, calls the function, and starts a new plan from
/// what that returns.
struct BoundCallback {
  transforms::Callback t;
  std::string_view activity;
  RenderArray render = nullptr;
  /// For each of a plan's `images`: what the function is given, and what it must return.
  std::vector<Output> given = {};
  std::vector<Field> returned = {};

  [[nodiscard]] bool passes(const Field& field) const {
    return t.moves_pixels || field.kind == Kind::image;
  }

  void run(BranchPlan& plan, std::uint64_t seed) const {
    const Sample sample = read(plan);
    Sample result;
    {
      const Timed timed(activity);
      result = t.function(sample, plan.index, seed);
    }
    if (!t.results.empty()) {
      take_results(plan, result);
    }
    for (std::size_t i = 0; i < returned.size() && t.results.empty(); ++i) {
      if (passes(returned[i])) {
        const auto changed = result.find(returned[i].name);
        take_image(plan.images[i], returned[i],
                   changed != result.end() ? changed->second : sample.at(returned[i].name));
      }
    }
    if (t.moves_pixels && t.results.empty()) {
      plan.measure_scales();
      plan.labels.replace(result, plan.frame());
    }
  }

  [[nodiscard]] Sample read(const BranchPlan& plan) const {
    Sample sample;
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (const Field& field = given[i].field; passes(field)) {
        const bool planar = t.channels_first && field.kind == Kind::image;
        sample[field.name] = render(plan.images[i], given[i], planar, plan.reads);
      }
    }
    if (t.moves_pixels) {
      for (const Annotation& labels : plan.labels.all()) {
        Array& array = sample[labels.field->name] =
            make_array(labels.field->dtype, Shape(labels.shape.begin(), labels.shape.end()));
        std::ranges::copy(labels.bytes, array.data.get());
      }
    }
    return sample;
  }

  void take_image(ImagePlan& image, const Field& field, const Array& array) const {
    const Shape& shape = array.shape;
    if (array.dtype != field.dtype || shape.size() != field.shape.size() || array.size() == 0 ||
        (has_channels(field) && shape[2] != field.shape[2])) {
      fail(
          "{} returned {} as {} with the shape {}, but the transforms after it expect {} with the "
          "shape {}",
          t.label, quote(field.name), name_of(array.dtype), describe_shape(shape),
          name_of(field.dtype), describe_shape(field.shape));
    }
    if (!t.moves_pixels && (shape[0] != image.height() || shape[1] != image.width())) {
      fail("{} receives only the images, so it must not change the size of {}", t.label,
           quote(field.name));
    }
    const std::int64_t scale = image.scale;
    image = ImagePlan({.given = std::make_shared<const Array>(array)}, field);
    image.scale = scale;
  }

  void take_results(BranchPlan& plan, const Sample& result) const {
    for (std::size_t i = 0; i < t.results.size(); ++i) {
      const auto found = result.find(result_name(i));
      if (found == result.end() || found->second.dtype != t.results[i] ||
          found->second.shape.size() >= kMaxAxes) {
        fail("{} must return {} as {}, with fewer than {} axes", t.label, quote(result_name(i)),
             name_of(t.results[i]), kMaxAxes);
      }
      plan.results.push_back(found->second);
    }
  }

  static std::string result_name(std::size_t number) { return fmt::format("result_{}", number); }
};

template <>
struct TransformTraits<transforms::Callback> {
  using T = transforms::Callback;
  static constexpr const char* kName = "Callback";
  static constexpr const char* kDoc = "Runs a function, as the loader does for a step in Python.";

  static void list(Parameters& parameters, T& t) {
    parameters.optional("label", t.label);
    parameters.optional("moves_pixels", t.moves_pixels);
    parameters.optional("channels_first", t.channels_first);
    parameters.optional("dtypes", t.dtypes);
    parameters.optional("channels", t.channels);
    parameters.optional("results", t.results);
  }

  static void check(T& t) {
    if (t.dtypes.size() != t.channels.size()) {
      reject("dtypes and channels must have the same length");
    }
  }

  static auto bind(const T& t, BindContext& context) {
    if (!t.function) {
      reject(
          "this transform has no function. A saved configuration cannot store the function of a "
          "transform that is not native");
    }
    const std::size_t images = context.images().size();
    if (!t.dtypes.empty() && t.dtypes.size() != images) {
      reject("dtypes has {}, but {} loaded", counted(t.dtypes.size(), "value"),
             counted(images, "image is", "images are"));
    }
    if (t.moves_pixels) {
      context.move_pixels();
      context.changes_labels = context.bends = true;
    }
    context.calls_back = true;
    const auto bound = std::make_shared<BoundCallback>(
        BoundCallback{t, lasting_name(t.label), context.render_array});
    bound->returned.reserve(context.formats.size());  // The formats will point into it.
    for (std::size_t number = 0; ImageFormat& format : context.formats) {
      Output& given = bound->given.emplace_back(Output{*format.field});
      given.stored_dtype = format.field->dtype;
      if (format.is_image()) {
        format.apply_to(given);
      }
      Field& returned = bound->returned.emplace_back(given.field);
      if (format.is_image() && t.results.empty()) {
        returned = t.dtypes.empty()
                       ? fields::image(returned.name, returned.dtype, returned.shape[2])
                       : fields::image(returned.name, t.dtypes[number], t.channels[number]);
        ++number;
        start_format(format, returned, context);
      }
    }
    add_results(t, context);
    return [bound](BranchPlan& plan, Random random) { bound->run(plan, random.bits()); };
  }

 private:
  /// What the function returns counts as stored from then on.
  static void start_format(ImageFormat& format, const Field& returned, BindContext& context) {
    check_field(returned);
    const auto channels = static_cast<std::size_t>(returned.shape[2]);
    const ImageFormat next = {&returned, returned.dtype, std::vector(channels, 1.0),
                              std::vector(channels, 0.0)};
    if (next.dtype != format.field->dtype || next.dtype != format.dtype ||
        next.scale != format.scale || next.bias != format.bias || format.has_unclipped_values) {
      context.require_unconditional();
    }
    format = next;
    context.is_normalized = false;
  }

  static void add_results(const T& t, BindContext& context) {
    for (std::size_t i = 0; i < t.results.size(); ++i) {
      context.require_unconditional();
      context.added_outputs.push_back(
          {.field = {.name = BoundCallback::result_name(i), .dtype = t.results[i], .shape = {}},
           .from = Output::From::result,
           .number = i,
           .replaces = context.images()[0]->field->name});
      context.has_results = true;
    }
  }
};

template struct Registered<transforms::Callback>;

}  // namespace dlcache

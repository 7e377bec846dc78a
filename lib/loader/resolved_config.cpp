#include "loader/resolved_config.hpp"

#include <algorithm>

#include "render/sample.hpp"
#include "transforms/catalog.hpp"

namespace dlcache {
namespace {

LoaderOptions with_checked_transforms(LoaderOptions options) {
  std::ranges::for_each(options.transforms, check_transform);
  return options;
}

/// Lets a name such as "image" stand for that array in every view.
Device with_views(Device device, const Pipeline::ViewArrays& views) {
  if (auto* places = std::get_if<1>(&device)) {
    for (const auto& [name, arrays] : views) {
      if (const auto place = places->extract(name)) {
        for (const std::string& array : arrays) {
          places->emplace(array, place.mapped());
        }
      }
    }
    places->erase("");
  }
  return device;
}

}  // namespace

ResolvedConfig::ResolvedConfig(const Dataset& dataset, std::shared_ptr<const Order> its_order,
                               LoaderOptions filled, Collation its_collation)
    : impl(DatasetImpl::of(dataset)),
      order(std::move(its_order)),
      options(with_checked_transforms(std::move(filled))),
      collation(its_collation),
      pipeline(impl, options.fields.value_or(std::vector<std::string>()), options.transforms,
               options.matrix),
      varies(collation != Collation::by_workers || order->is_random() || pipeline.is_random()) {
  std::set<std::string> names = {"index"};
  std::set<std::string> numeric = names;
  for (const Output& output : pipeline.outputs()) {
    const Field& field = output.field;
    if (!names.insert(field.name).second ||
        (output.padded_instances && field.name == "instance_counts")) {
      reject(
          "the batch would have two entries named {}. Use `fields` to load each field once, and to "
          "exclude a field that has the name of an entry that the loader adds",
          quote(field.name));
    }
    if (field.kind != Kind::text && field.kind != Kind::bytes) {
      numeric.insert({field.name, output.offsets});
    }
  }
  numeric.erase("");
  format = {options.memory_format,
            Placement(with_views(options.device, pipeline.view_arrays()), numeric),
            options.pin_memory ? options.allocate_pinned : nullptr};
  worker_format = format;
  if (collation != Collation::by_workers) {
    // A map takes and returns NumPy arrays, with images as height × width × channels.
    worker_format = {collation == Collation::after_map ? MemoryFormat::channels_last
                                                       : options.memory_format};
    format.placement = {};
  }
}

Output ResolvedConfig::mapped_output(const std::string& name) const {
  const std::vector<Output>& outputs = pipeline.outputs();
  const auto made = std::ranges::find(outputs, name, [](const Output& o) { return o.field.name; });
  const auto stored = std::ranges::find(impl->fields(), name, &Field::name);
  // A map may make the instances' masks itself, where RenderPolygons does not.
  Field field = name == "instance_masks" ? fields::array(name, DType::uint8, {kRagged}, true)
                                         : Field{.name = name, .shape = {}};
  if (stored != impl->fields().end()) {
    field = *stored;
  }
  const Output known = made != outputs.end() ? *made : pipeline.describe_field(field);
  Output output{.field = known.field};
  // A map is given instances that are padded already, and a clip's frames that are stacked already.
  output.offsets = known.padded_instances && known.field.per_instance ? "" : known.offsets;
  if (known.frames) {
    output.field.shape.insert(output.field.shape.begin(), *known.frames);
  }
  return output;
}

std::optional<SampleBytes> ResolvedConfig::estimate_sample_bytes() const {
  SampleBytes bytes;
  if (pipeline.calls_back()) {
    // Planning would run the user's function here. The first batches correct this guess.
    bytes.written = std::size_t{1} << 20U;
    return bytes;
  }
  try {
    const auto first = [](std::size_t /*only*/) {
      return SampleRequest{0, Random{}, [](Random /*random*/) { return 0; }};
    };
    BatchPlan batch = pipeline.plan(1, first, nullptr);
    const SamplePlan& plan = batch.samples()[0];
    bytes.read = pipeline.frames() * request_reads(pipeline.outputs(), plan);
    for (const Output& output : pipeline.outputs()) {
      const bool packed = output.field.kind == Kind::image && !output.converts_on_host &&
                          format.placement.gpu_of(output.field.name);
      bytes.written +=
          pipeline.frames() *
          byte_size(packed ? output.stored_dtype : output.field.dtype, output_shape(output, plan));
    }
  } catch (const Error&) {
    return std::nullopt;  // It is reported when a batch needs that sample.
  }
  return bytes;
}

}  // namespace dlcache

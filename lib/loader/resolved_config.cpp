#include "loader/resolved_config.hpp"

#include "augment/catalog.hpp"

namespace dlcache {
namespace {

LoaderOptions with_checked_transforms(LoaderOptions options) {
  std::ranges::for_each(options.transforms, check_transform);
  return options;
}

}  // namespace

ResolvedConfig::ResolvedConfig(const Dataset& dataset, std::shared_ptr<const Order> its_order,
                               LoaderOptions filled, bool keep_apart)
    : impl(DatasetImpl::of(dataset)),
      order(std::move(its_order)),
      options(with_checked_transforms(std::move(filled))),
      apart(keep_apart),
      pipeline(impl, options.fields.value_or(std::vector<std::string>()), options.transforms,
               options.matrix),
      varies(order->is_random() || pipeline.is_random()) {
  std::set<std::string> names = {"index"};
  std::set<std::string> numeric = names;
  for (const Output& output : pipeline.outputs()) {
    const Field& field = output.field;
    if (!names.insert(field.name).second ||
        (pipeline.padded_instances() && field.name == "instance_counts")) {
      reject("a batch would have {} twice. Choose with `fields`", quote(field.name));
    }
    if (field.kind != Kind::text && field.kind != Kind::bytes) {
      numeric.insert({field.name, companion_of(output)});
    }
  }
  numeric.erase("");
  placement = Placement(options.device, numeric);
  if (apart) {
    placement = {};
  }
}

std::string ResolvedConfig::companion_of(const Output& output) const {
  const Field& field = output.field;
  if (output.is_track || field.kind == Kind::image || field.kind == Kind::mask ||
      field.shape.empty() || field.shape[0] != kRagged) {
    return {};
  }
  if (field.per_instance) {
    return pipeline.padded_instances() ? "instance_counts" : "instance_offsets";
  }
  return field.name + "_offsets";
}

std::optional<SampleBytes> ResolvedConfig::estimate_sample_bytes() const {
  SampleBytes bytes;
  try {
    std::vector<Plan> plans(pipeline.frames());
    std::vector<ValueSlice> others(plans.size() * pipeline.others());
    pipeline.plan({0, Random{}, [](Random /*random*/) { return 0; }}, plans, others);
    const Plan& plan = plans[0];
    bytes.read = plans.size() * pipeline.read_ahead(plan);
    for (const Output& output : pipeline.outputs()) {
      const bool packed = output.field.kind == Kind::image && placement.gpu_of(output.field.name);
      bytes.written += plans.size() * byte_size(packed ? output.rendered_dtype : output.field.dtype,
                                                pipeline.shape(output, plan));
    }
  } catch (const Error&) {
    return std::nullopt;  // It is reported when a batch needs that sample.
  }
  return bytes;
}

}  // namespace dlcache

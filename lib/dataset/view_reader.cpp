#include "dataset/view_reader.hpp"

#include <algorithm>

#include "render/sample.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// Returns the names of the field and of those that its value depends on. A window is measured in
/// the first raster field and drops an instance from all fields at once, and coordinates end at the
/// image's edge.
std::vector<std::string> fields_needed_for(const DatasetImpl& view, std::string_view name) {
  const Field& field = view.fields()[find_field(view.fields(), name)];
  if (const auto first = std::ranges::find_if(view.fields(), is_raster);
      view.mapping->has_windows && is_raster(field) && first->name != field.name) {
    return {first->name, field.name};
  }
  const auto of_instances = [](const Field& f) {
    return f.per_instance || f.kind == Kind::polygons;
  };
  const bool moves = of_instances(field) || field.kind == Kind::keypoints;
  std::vector<std::string> names = {field.name};
  for (const Field& other : view.fields()) {
    if (other.name != field.name && view.mapping->has_windows && moves &&
        (of_instances(other) || is_raster(other))) {
      names.push_back(other.name);
    }
  }
  return names;
}

}  // namespace

ViewReader::ViewReader(const std::shared_ptr<const DatasetImpl>& view, std::string_view field)
    : view_(view.get()), pipeline_(view, fields_needed_for(*view, field), {}, false) {
  while (pipeline_.outputs()[output_].field.name != field) {
    ++output_;
  }
}

std::vector<Array> ViewReader::read_frames(std::int64_t index) const {
  Reads reads;
  BatchPlan batch = pipeline_.plan(
      1, [&](std::size_t /*only*/) { return SampleRequest{index, view_->fixed_draws(index)}; },
      &reads);
  const Output& output = pipeline_.outputs()[output_];
  for (const SamplePlan& plan : batch.samples()) {
    request_reads({&output, 1}, plan);
  }
  reads.run_all(allocate);
  std::vector<Array> frames;
  for (const SamplePlan& plan : batch.samples()) {
    const Extents shape = output_shape(output, plan);
    const Array& array =
        frames.emplace_back(make_array(output.field.dtype, Shape(shape.begin(), shape.end())));
    render_output(output, plan, {array.data.get(), array.dtype});
  }
  return frames;
}

Array ViewReader::read(std::int64_t index) const {
  const std::vector<Array> frames = read_frames(index);
  if (!view_->mapping->frames) {
    return frames[0];
  }
  Shape shape = frames[0].shape;
  const std::size_t bytes = byte_size(frames[0].dtype, shape);
  shape.insert(shape.begin(), std::ssize(frames));
  Array clip = make_array(frames[0].dtype, std::move(shape));
  for (std::byte* out = clip.data.get(); const Array& frame : frames) {
    if (frame.shape != frames[0].shape) {
      fail(
          "the frames of {} have different shapes in field {}, so they cannot be stacked. Read "
          "them from the underlying dataset",
          view_->describe(index), quote(pipeline_.outputs()[output_].field.name));
    }
    out = std::copy_n(frame.data.get(), bytes, out);
  }
  return clip;
}

}  // namespace dlcache

#include "loader/collator.hpp"

#include <algorithm>
#include <cstring>

namespace dlcache {
namespace {

/// A few batches of this size overflow the last-level cache while they wait.
constexpr std::size_t kStreamedBytes = std::size_t{4} << 20U;

}  // namespace

Collator::Collator(const ResolvedConfig& resolved, BatchMemory memory, std::span<const Plan> plans)
    : resolved_(&resolved), memory_(std::move(memory)), plans_(plans) {
  std::vector<std::int64_t>& indices = numbers_["index"];
  indices.resize(plans.size() / resolved.pipeline.frames());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] = plans[i * resolved.pipeline.frames()].index;
  }
  std::vector<Extents> shapes;
  for (const Output& output : resolved.pipeline.outputs()) {
    BatchArray& target_array = arrays_.emplace_back();
    target_array.output = &output;
    if (output.from == Output::From::column) {
      lay_out_column(target_array);
      continue;
    }
    shapes.resize(plans.size());
    std::ranges::transform(plans, shapes.begin(),
                           [&](const Plan& plan) { return resolved.pipeline.shape(output, plan); });
    target_array.places.reserve(plans.size());
    output.field.kind == Kind::image ? lay_out_images(target_array, shapes)
                                     : lay_out_values(target_array, shapes);
  }
  allocate();
}

std::string Collator::describe(std::size_t plan) const {
  return resolved_->pipeline.describe(plans_[plan]);
}

std::size_t Collator::add_stacked(ArrayLayout layout, const std::optional<PackedImages>& packed) {
  if (const auto& mapping = resolved_->impl->mapping; mapping && mapping->frames) {
    const std::int64_t clips = std::exchange(layout.shape[0], *mapping->frames) / *mapping->frames;
    layout.shape.insert(layout.shape.begin(), clips);
    layout.strides.insert(layout.strides.begin(), layout.strides[0] * *mapping->frames);
  }
  return memory_.add(std::move(layout), packed);
}

void Collator::allocate() {
  std::vector<std::size_t> arrays;
  arrays.reserve(numbers_.size());
  for (const auto& [name, numbers] : numbers_) {
    ArrayLayout layout{name, DType::int64, {std::ssize(numbers)}, {1}};
    arrays.push_back(name == "instance_counts" ? add_stacked(std::move(layout))
                                               : memory_.add(std::move(layout)));
  }
  memory_.allocate();
  for (std::size_t i = 0; const auto& [name, numbers] : numbers_) {
    std::ranges::copy(std::as_bytes(std::span(numbers)), memory_.data(arrays[i++]));
  }
}

void Collator::lay_out_images(BatchArray& target_array, std::span<const Extents> shapes) {
  const Output& output = *target_array.output;
  const std::int64_t height = shapes[0][0];
  const std::int64_t width = shapes[0][1];
  const std::int64_t channels = shapes[0][2];
  for (std::size_t i = 1; i < shapes.size(); ++i) {
    if (shapes[i] != shapes[0]) {
      fail(
          "the images of a batch need one size, but in field {}, {} has height and width ({}, {}) "
          "and {} has ({}, {}). End the transforms with a crop or Resize((height, width)), or use "
          "batch_size=1",
          quote(output.field.name), describe(0), height, width, describe(i), shapes[i][0],
          shapes[i][1]);
    }
  }
  const Shape shape = {std::ssize(shapes), channels, height, width};
  const bool planar =
      !resolved_->apart && resolved_->options.memory_format == MemoryFormat::contiguous;
  ArrayLayout layout{output.field.name, output.field.dtype, shape,
                     planar ? c_order_strides(shape)
                            : Shape{height * width * channels, 1, width * channels, channels}};
  if (resolved_->placement.gpu_of(output.field.name)) {
    target_array.target.dtype = output.rendered_dtype;
    target_array.array = add_stacked(
        std::move(layout), PackedImages{output.rendered_dtype, output.scale, output.bias});
  } else {
    target_array.target = {
        .dtype = output.field.dtype, .planar = planar, .scale = output.scale, .bias = output.bias};
    target_array.array = add_stacked(std::move(layout));
  }
  const std::size_t bytes = byte_size(target_array.target.dtype, shape);
  target_array.target.streaming = bytes >= kStreamedBytes;
  bytes_ += bytes;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    target_array.places.push_back(i * (bytes / shapes.size()));
  }
}

Shape Collator::common_shape(const Field& field, std::span<const Extents> shapes,
                             std::size_t axis) const {
  // A sample without rows has nothing to disagree with.
  const auto has_rows = [&](const Extents& shape) { return axis == 0 || shape[0] > 0; };
  const auto model =
      static_cast<std::size_t>(std::ranges::find_if(shapes, has_rows) - shapes.begin()) %
      shapes.size();
  const Shape common(shapes[model].begin() + axis, shapes[model].end());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (has_rows(shapes[i]) &&
        !std::equal(common.begin(), common.end(), shapes[i].begin() + axis)) {
      fail(
          "field {} cannot be batched: {} has the shape {} and {} has {}. Use batch_size=1, or "
          "leave it out with `fields`",
          quote(field.name), describe(model), describe_shape(shapes[model]), describe(i),
          describe_shape(shapes[i]));
    }
  }
  return common;
}

void Collator::lay_out_values(BatchArray& target_array, std::span<const Extents> shapes) {
  const Field& field = target_array.output->field;
  const std::string companion = resolved_->companion_of(*target_array.output);
  const auto padded = field.per_instance ? resolved_->pipeline.padded_instances() : std::nullopt;
  Shape shape = common_shape(field, shapes, companion.empty() ? 0 : 1);
  const std::size_t row_bytes = byte_size(field.dtype, shape);
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int64_t> counts;
  offsets.reserve(shapes.size() + 1);
  counts.reserve(shapes.size());
  for (const Extents& own : shapes) {
    counts.push_back(companion.empty() ? 1 : own[0]);
    target_array.places.push_back(static_cast<std::size_t>(offsets.back()) * row_bytes);
    offsets.push_back(offsets.back() + padded.value_or(counts.back()));
  }
  if (padded) {
    shape.insert(shape.begin(), {std::ssize(shapes), *padded});
    target_array.padded_bytes = static_cast<std::size_t>(*padded) * row_bytes;
  } else {
    shape.insert(shape.begin(), offsets.back());
  }
  bytes_ += byte_size(field.dtype, shape);
  target_array.target.streaming = byte_size(field.dtype, shape) >= kStreamedBytes;
  ArrayLayout layout{field.name, field.dtype, shape, c_order_strides(shape)};
  target_array.array =
      padded || companion.empty() ? add_stacked(std::move(layout)) : memory_.add(std::move(layout));
  if (!companion.empty()) {
    numbers_[companion] = std::move(padded ? counts : offsets);
  }
}

void Collator::lay_out_column(BatchArray& target_array) {
  const Field& field = target_array.output->field;
  Shape shape = field.shape;
  shape.insert(shape.begin(), std::ssize(plans_));
  const std::size_t bytes = byte_size(field.dtype, shape);
  bytes_ += bytes;
  target_array.target.streaming = bytes >= kStreamedBytes;
  target_array.array = add_stacked({field.name, field.dtype, shape, c_order_strides(shape)});
}

void Collator::write(std::size_t first, std::size_t count) const {
  const Pipeline& pipeline = resolved_->pipeline;
  for (const BatchArray& target_array : arrays_) {
    const Field& field = target_array.output->field;
    PixelTarget target = target_array.target;
    if (target_array.output->from == Output::From::column) {
      target.data =
          memory_.data(target_array.array) + (first * byte_size(field.dtype, field.shape));
      pipeline.gather(*target_array.output, plans_.subspan(first, count), target);
      continue;
    }
    for (std::size_t i = first; i < first + count; ++i) {
      target.data = memory_.data(target_array.array) + target_array.places[i];
      std::memset(target.data, field.kind == Kind::label ? -1 : 0, target_array.padded_bytes);
      pipeline.for_frame(plans_[i],
                         [&] { pipeline.write(*target_array.output, plans_[i], target); });
    }
  }
}

}  // namespace dlcache

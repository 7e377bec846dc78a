#include "loader/collation.hpp"

#include <algorithm>
#include <cstring>

namespace dlcache {
namespace {

/// A few batches of this size overflow the last-level cache while they wait.
constexpr std::size_t kStreamedBytes = std::size_t{4} << 20U;

}  // namespace

Collation::Collation(const Recipe& recipe, BatchMemory memory, std::span<const Plan> plans)
    : recipe_(&recipe), memory_(std::move(memory)), plans_(plans) {
  std::vector<std::int64_t>& indices = numbers_["index"];
  indices.resize(plans.size() / recipe.pipeline.frames());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] = plans[i * recipe.pipeline.frames()].index;
  }
  std::vector<Extents> shapes;
  for (const Output& output : recipe.pipeline.outputs()) {
    Part& part = parts_.emplace_back();
    part.output = &output;
    if (output.from == Output::From::column) {
      lay_out_column(part);
      continue;
    }
    shapes.resize(plans.size());
    std::ranges::transform(plans, shapes.begin(),
                           [&](const Plan& plan) { return recipe.pipeline.shape(output, plan); });
    part.places.reserve(plans.size());
    output.field.kind == Kind::image ? lay_out_images(part, shapes) : lay_out_values(part, shapes);
  }
  allocate();
}

std::string Collation::describe(std::size_t plan) const {
  return recipe_->pipeline.describe(plans_[plan]);
}

std::size_t Collation::add_stacked(ArrayLayout layout, const std::optional<PackedImages>& packed) {
  if (const auto& lens = recipe_->selection->lens; lens && lens->frames) {
    const std::int64_t clips = std::exchange(layout.shape[0], *lens->frames) / *lens->frames;
    layout.shape.insert(layout.shape.begin(), clips);
    layout.strides.insert(layout.strides.begin(), layout.strides[0] * *lens->frames);
  }
  return memory_.add(std::move(layout), packed);
}

void Collation::allocate() {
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

void Collation::lay_out_images(Part& part, std::span<const Extents> shapes) {
  const Output& output = *part.output;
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
  const bool planar = !recipe_->apart && recipe_->options.memory_format == MemoryFormat::contiguous;
  ArrayLayout layout{output.field.name, output.field.dtype, shape,
                     planar ? c_order_strides(shape)
                            : Shape{height * width * channels, 1, width * channels, channels}};
  if (recipe_->placement.gpu_of(output.field.name)) {
    part.target.dtype = output.drawn_dtype;
    part.array =
        add_stacked(std::move(layout), PackedImages{output.drawn_dtype, output.scale, output.bias});
  } else {
    part.target = {
        .dtype = output.field.dtype, .planar = planar, .scale = output.scale, .bias = output.bias};
    part.array = add_stacked(std::move(layout));
  }
  const std::size_t bytes = byte_size(part.target.dtype, shape);
  part.target.streaming = bytes >= kStreamedBytes;
  bytes_ += bytes;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    part.places.push_back(i * (bytes / shapes.size()));
  }
}

Shape Collation::common_shape(const Field& field, std::span<const Extents> shapes,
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

void Collation::lay_out_values(Part& part, std::span<const Extents> shapes) {
  const Field& field = part.output->field;
  const std::string companion = recipe_->companion_of(*part.output);
  const auto padded = field.per_instance ? recipe_->pipeline.padded_instances() : std::nullopt;
  Shape shape = common_shape(field, shapes, companion.empty() ? 0 : 1);
  const std::size_t row_bytes = byte_size(field.dtype, shape);
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::int64_t> counts;
  offsets.reserve(shapes.size() + 1);
  counts.reserve(shapes.size());
  for (const Extents& own : shapes) {
    counts.push_back(companion.empty() ? 1 : own[0]);
    part.places.push_back(static_cast<std::size_t>(offsets.back()) * row_bytes);
    offsets.push_back(offsets.back() + padded.value_or(counts.back()));
  }
  if (padded) {
    shape.insert(shape.begin(), {std::ssize(shapes), *padded});
    part.padded_bytes = static_cast<std::size_t>(*padded) * row_bytes;
  } else {
    shape.insert(shape.begin(), offsets.back());
  }
  bytes_ += byte_size(field.dtype, shape);
  part.target.streaming = byte_size(field.dtype, shape) >= kStreamedBytes;
  ArrayLayout layout{field.name, field.dtype, shape, c_order_strides(shape)};
  part.array =
      padded || companion.empty() ? add_stacked(std::move(layout)) : memory_.add(std::move(layout));
  if (!companion.empty()) {
    numbers_[companion] = std::move(padded ? counts : offsets);
  }
}

void Collation::lay_out_column(Part& part) {
  const Field& field = part.output->field;
  Shape shape = field.shape;
  shape.insert(shape.begin(), std::ssize(plans_));
  const std::size_t bytes = byte_size(field.dtype, shape);
  bytes_ += bytes;
  part.target.streaming = bytes >= kStreamedBytes;
  part.array = add_stacked({field.name, field.dtype, shape, c_order_strides(shape)});
}

void Collation::write(std::size_t first, std::size_t count) const {
  const Pipeline& pipeline = recipe_->pipeline;
  for (const Part& part : parts_) {
    const Field& field = part.output->field;
    PixelTarget target = part.target;
    if (part.output->from == Output::From::column) {
      target.data = memory_.data(part.array) + (first * byte_size(field.dtype, field.shape));
      pipeline.gather(*part.output, plans_.subspan(first, count), target);
      continue;
    }
    for (std::size_t i = first; i < first + count; ++i) {
      target.data = memory_.data(part.array) + part.places[i];
      std::memset(target.data, field.kind == Kind::label ? -1 : 0, part.padded_bytes);
      pipeline.for_frame(plans_[i], [&] { pipeline.write(*part.output, plans_[i], target); });
    }
  }
}

}  // namespace dlcache

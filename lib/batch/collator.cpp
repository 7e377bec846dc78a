#include "batch/collator.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/errors.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// A few batches of this size overflow the last-level cache while they wait.
constexpr std::size_t kStreamedBytes = std::size_t{4} << 20U;

/// Returns the shape that all the values have, without the first axis if they are joined along it.
Shape common_shape(const Output& output, std::span<const Extents> shapes,
                   const Collator::DescribeValue& describe) {
  const std::size_t axis = output.offsets.empty() ? 0 : 1;
  // A sample without rows has nothing to disagree with.
  const auto has_rows = [&](const Extents& shape) { return axis == 0 || shape[0] > 0; };
  const auto first =
      static_cast<std::size_t>(std::ranges::find_if(shapes, has_rows) - shapes.begin()) %
      shapes.size();
  const Extents& model = shapes[first];
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Extents& own = shapes[i];
    if (!has_rows(own) ||
        std::equal(model.begin() + axis, model.end(), own.begin() + axis, own.end())) {
      continue;
    }
    if (!output.replaces.empty()) {
      fail(
          "field {} cannot be batched: the last transform returned the shape {} for {} and {} for "
          "{}. Resize or crop the images to one size before it, pass a collate_fn, or use "
          "batch_size=1",
          quote(output.replaces), describe_shape(model), describe(first), describe_shape(own),
          describe(i));
    }
    if (output.field.kind == Kind::image && own.size() == 3 && own[2] == model[2]) {
      fail(
          "all images in a batch must have the same size, but in field {}, {} has height and width "
          "({}, {}) and {} has ({}, {}). End the transforms with a crop, Resize((height, width)) "
          "or PadBatch(), or use batch_size=1",
          quote(output.field.name), describe(first), model[0], model[1], describe(i), own[0],
          own[1]);
    }
    fail(
        "field {} cannot be batched: {} has the shape {} and {} has {}. Use batch_size=1, or "
        "exclude the field with `fields`",
        quote(output.field.name), describe(first), describe_shape(model), describe(i),
        describe_shape(own));
  }
  return {model.begin() + axis, model.end()};
}

/// Moves the last axis in front of the two before it.
Shape channels_first(Shape shape) {
  std::rotate(shape.end() - 3, shape.end() - 1, shape.end());
  return shape;
}

}  // namespace

std::size_t Collator::add(const Output& output, std::span<const Extents> shapes,
                          const DescribeValue& describe) {
  Shape shape = common_shape(output, shapes, describe);
  if (has_channels(output.field)) {
    return add_images(output, shape, shapes.size());
  }
  return output.offsets.empty() ? add_values(output, std::move(shape), shapes.size())
                                : add_joined(output, std::move(shape), shapes);
}

std::size_t Collator::add_uniform(const Output& output, std::size_t count) {
  return add_values(output, output.field.shape, count);
}

std::size_t Collator::keep(BatchArray array, std::size_t bytes) {
  array.target.streaming = bytes >= kStreamedBytes;
  bytes_ += bytes;
  arrays_.push_back(std::move(array));
  return arrays_.size() - 1;
}

std::size_t Collator::add_stacked(ArrayLayout layout, std::optional<std::int64_t> frames,
                                  const std::optional<PackedImages>& packed) {
  if (frames) {
    const std::int64_t clips = std::exchange(layout.shape[0], *frames) / *frames;
    layout.shape.insert(layout.shape.begin(), clips);
    layout.strides.insert(layout.strides.begin(), layout.strides[0] * *frames);
  }
  return memory_.add(std::move(layout), packed);
}

std::size_t Collator::add_images(const Output& output, const Shape& image, std::size_t count) {
  const Field& field = output.field;
  Shape interleaved = image;
  interleaved.insert(interleaved.begin(), static_cast<std::int64_t>(count));
  const Shape shape = channels_first(interleaved);
  const bool planar = memory_.format().memory_format == MemoryFormat::contiguous;
  ArrayLayout layout{
      field.name, field.dtype, shape,
      planar ? c_order_strides(shape) : channels_first(c_order_strides(interleaved))};
  BatchArray array{&output};
  std::optional<PackedImages> packed;
  if (memory_.format().placement.gpu_of(field.name) && !output.converts_on_host) {
    array.target.dtype = output.stored_dtype;
    packed = {output.stored_dtype, output.scale, output.bias};
  } else {
    array.target = {
        .dtype = field.dtype, .planar = planar, .scale = output.scale, .bias = output.bias};
  }
  array.number = add_stacked(std::move(layout), output.frames, packed);
  array.step = byte_size(array.target.dtype, image);
  const std::size_t bytes = byte_size(array.target.dtype, shape);
  return keep(std::move(array), bytes);
}

std::size_t Collator::add_values(const Output& output, Shape shape, std::size_t count) {
  const Field& field = output.field;
  BatchArray array{.output = &output, .step = byte_size(field.dtype, shape)};
  shape.insert(shape.begin(), static_cast<std::int64_t>(count));
  array.number =
      add_stacked({field.name, field.dtype, shape, c_order_strides(shape)}, output.frames);
  return keep(std::move(array), byte_size(field.dtype, shape));
}

std::size_t Collator::add_joined(const Output& output, Shape row, std::span<const Extents> shapes) {
  const Field& field = output.field;
  const auto padded = field.per_instance ? output.padded_instances : std::nullopt;
  // With padding, the batch gets each sample's count. Without, it gets their running sum from 0.
  std::vector<std::int64_t> numbers(padded ? 0 : 1);
  numbers.reserve(shapes.size() + 1);
  for (const Extents& shape : shapes) {
    numbers.push_back(shape[0] + (padded ? 0 : numbers.back()));
  }
  Numbers& shared = numbers_[output.offsets];
  if (!shared.values.empty() && shared.values != numbers) {
    fail("field {} has a different number of instances from the other per-instance fields",
         quote(field.name));
  }
  shared = {std::move(numbers), padded ? output.frames : std::nullopt};

  if (padded) {
    row.insert(row.begin(), *padded);
    const std::size_t array = add_values(output, std::move(row), shapes.size());
    arrays_[array].is_padded = true;
    return array;
  }
  BatchArray array{&output};
  array.starts.resize(shapes.size());
  std::transform(shared.values.begin(), shared.values.end() - 1, array.starts.begin(),
                 [bytes = byte_size(field.dtype, row)](std::int64_t rows) {
                   return static_cast<std::size_t>(rows) * bytes;
                 });
  row.insert(row.begin(), shared.values.back());
  array.number = memory_.add({field.name, field.dtype, row, c_order_strides(row)});
  return keep(std::move(array), byte_size(field.dtype, row));
}

void Collator::allocate() {
  std::vector<std::size_t> arrays;
  arrays.reserve(numbers_.size());
  for (const auto& [name, numbers] : numbers_) {
    arrays.push_back(
        add_stacked({name, DType::int64, {std::ssize(numbers.values)}, {1}}, numbers.frames));
  }
  memory_.allocate();
  for (std::size_t i = 0; const auto& [name, numbers] : numbers_) {
    std::ranges::copy(std::as_bytes(std::span(numbers.values)), memory_.data(arrays[i++]));
  }
}

PixelTarget Collator::prepare_target(std::size_t array, std::size_t value) const {
  const BatchArray& own = arrays_[array];
  PixelTarget target = own.target;
  target.data =
      memory_.data(own.number) + (own.starts.empty() ? value * own.step : own.starts[value]);
  if (own.is_padded) {
    std::memset(target.data, own.output->field.kind == Kind::label ? -1 : 0, own.step);
  }
  return target;
}

}  // namespace dlcache

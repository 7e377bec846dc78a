#include "batch/array_batch.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/errors.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

Extents checked_shape(const Output& output, const ArrayView& value) {
  if (value.shape.size() > kMaxAxes || (value.shape.empty() && !output.offsets.empty())) {
    fail("field {} cannot be batched, because a value has the unsupported shape {}",
         quote(output.field.name), describe_shape(value.shape));
  }
  if (has_channels(output.field) && value.shape.size() != output.field.shape.size()) {
    fail("field {} has the shape {}, but an image must have the shape (height, width, channels)",
         quote(output.field.name), describe_shape(value.shape));
  }
  return Extents(value.shape);
}

/// Copies ...×H×W×C to ...×C×H×W, for elements of `kBytes`.
template <std::size_t kBytes>
void copy_to_planes(const ArrayView& images, std::byte* out) {
  const auto channels = static_cast<std::size_t>(images.shape.back());
  const auto pixels = static_cast<std::size_t>(images.shape.end()[-2] * images.shape.end()[-3]);
  for (Bytes rest = images.bytes; !rest.empty(); rest = rest.subspan(pixels * channels * kBytes)) {
    for (std::size_t c = 0; c < channels; ++c) {
      for (std::size_t i = 0; i < pixels; ++i, out += kBytes) {
        std::memcpy(out, rest.data() + (((i * channels) + c) * kBytes), kBytes);
      }
    }
  }
}

void copy_value(const ArrayView& value, const PixelTarget& target) {
  constexpr std::array kCopies = {copy_to_planes<1>, copy_to_planes<2>, copy_to_planes<4>,
                                  copy_to_planes<8>, copy_to_planes<16>};
  if (target.planar) {
    kCopies.at(static_cast<std::size_t>(std::countr_zero(size_of(value.dtype))))(value,
                                                                                 target.data);
  } else {
    std::ranges::copy(value.bytes, target.data);
  }
}

}  // namespace

StagedBatch collate_arrays(std::span<const ArrayValues> arrays, std::size_t samples,
                           const Collator::DescribeValue& describe, BatchMemory memory) {
  Collator collator(std::move(memory));
  for (const ArrayValues& array : arrays) {
    if (std::ranges::any_of(arrays, [&](const ArrayValues& other) {
          return !other.output.offsets.empty() && other.output.offsets == array.output.field.name;
        })) {
      fail(
          "the batch would have two entries named {}, because the loader also adds one with that "
          "name. Rename yours, or remove it",
          quote(array.output.field.name));
    }
    std::vector<Extents> shapes(array.values.size());
    std::ranges::transform(array.values, shapes.begin(), [&](const ArrayView& value) {
      return checked_shape(array.output, value);
    });
    collator.add(array.output, shapes,
                 [&](std::size_t i) { return describe(i * samples / shapes.size()); });
  }
  collator.allocate();
  for (std::size_t array = 0; array < arrays.size(); ++array) {
    for (std::size_t i = 0; const ArrayView& value : arrays[array].values) {
      copy_value(value, collator.prepare_target(array, i++));
    }
  }
  return collator.finish();
}

}  // namespace dlcache

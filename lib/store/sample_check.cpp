#include "store/sample_check.hpp"

#include <array>
#include <cmath>
#include <cstring>

#include "store/schema.hpp"

namespace dlcache {
namespace {

template <typename T>
T element(const Value& value, std::size_t i) {
  T result = {};
  std::memcpy(&result, &value.bytes[i * sizeof(T)], sizeof(T));
  return result;
}

void check_labels(const Field& field, const Value& value, std::size_t classes) {
  for (std::size_t i = 0; i < value.bytes.size() / 8; ++i) {
    const auto label = element<std::int64_t>(value, i);
    if (label < -1 || (classes > 0 && std::cmp_greater_equal(label, classes))) {
      reject(
          "field {} has the label {}. A label must be -1 for an unlabelled sample, or a class "
          "index{}",
          quote(field.name), label, classes > 0 ? fmt::format(" below {}", classes) : "");
    }
  }
}

void check_target(const Field& field, const Value& value) {
  for (std::size_t i = 0; i < value.bytes.size() / sizeof(float); ++i) {
    if (std::isinf(element<float>(value, i))) {
      reject(
          "field {} has an infinite value. A target must be a finite float32, or NaN for a missing "
          "value",
          quote(field.name));
    }
  }
}

void check_boxes(const Field& field, const Value& value) {
  using Corners = std::array<float, 4>;
  for (std::size_t i = 0; i < value.bytes.size() / sizeof(Corners); ++i) {
    const auto box = element<Corners>(value, i);
    const auto [x1, y1, x2, y2] = box;
    if (!std::ranges::all_of(box, [](float x) { return std::isfinite(x); }) || x2 < x1 || y2 < y1) {
      reject(
          "field {}, box {} is ({}, {}, {}, {}). A box must be x1, y1, x2, y2, which are finite "
          "numbers with x1 <= x2 and y1 <= y2. If yours are x, y, width, height, convert them "
          "first",
          quote(field.name), i, x1, y1, x2, y2);
    }
  }
}

void check_polygons(const Field& field, const Value& value, std::optional<std::int64_t> instances) {
  std::pair<float, float> previous = {0, 0};
  for (std::size_t i = 0; i < value.bytes.size() / 16; ++i) {
    const std::pair owner(element<float>(value, (4 * i) + 2), element<float>(value, (4 * i) + 3));
    const auto is_count = [](float x) { return x >= 0 && x <= 0x1p24F && x == std::floor(x); };
    if (!is_count(owner.first) || !is_count(owner.second) || owner < previous ||
        (instances && static_cast<std::int64_t>(owner.first) >= *instances)) {
      reject(
          "field {}, vertex {}: each row must be x, y, instance, ring. The instance and ring "
          "numbers must count up from 0, and the instance must exist in the sample",
          quote(field.name), i);
    }
    if (!std::isfinite(element<float>(value, 4 * i)) ||
        !std::isfinite(element<float>(value, (4 * i) + 1))) {
      reject("field {}, vertex {}: x and y must be finite numbers", quote(field.name), i);
    }
    previous = owner;
  }
}

const char* describe_axes(const Field& field) {
  if (field.kind == Kind::dense) {
    return ". A dense field has the shape (height, width, channels)";
  }
  return field.kind == Kind::image ? ". An image has the shape (height, width, channels)" : "";
}

}  // namespace

bool has_checked_elements(const Field& field) {
  return field.kind == Kind::label || field.kind == Kind::target || field.kind == Kind::boxes ||
         field.kind == Kind::polygons;
}

void check_view(std::string_view name, const ArrayView& array, std::size_t max_axes) {
  if (array.shape.size() > max_axes ||
      checked_byte_size(array.dtype, array.shape) != array.bytes.size()) {
    reject("field {} was passed {}, which is not a valid {} array of shape {}", quote(name),
           counted(array.bytes.size(), "byte"), name_of(array.dtype), describe_shape(array.shape));
  }
}

void check_layout(const Field& field, const Value& value) {
  const bool fits = std::ranges::equal(field.shape, value.shape, [](auto wanted, auto length) {
    return wanted == kRagged || wanted == length;
  });
  if (!fits || value.dtype != field.dtype) {
    reject("field {} holds {} {}, not {} {}{}", quote(field.name), name_of(field.dtype),
           describe_shape(field.shape), name_of(value.dtype), describe_shape(value.shape),
           fits ? "" : describe_axes(field));
  }
  if (is_raster(field) && std::ranges::count(value.shape, 0) > 0) {
    reject("field {} must have at least one pixel, but its shape is {}", quote(field.name),
           describe_shape(value.shape));
  }
}

void check_sample(std::span<const Field> fields, std::size_t classes,
                  std::span<const Value> values) {
  std::optional<std::int64_t> instances;
  const Field* previous_field = nullptr;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    check_layout(fields[i], values[i]);
    if (fields[i].per_instance) {
      if (previous_field != nullptr && instances != values[i].shape[0]) {
        reject("field {} has {}, but field {} has {}", quote(fields[i].name),
               counted(values[i].shape[0], "instance"), quote(previous_field->name),
               instances.value_or(0));
      }
      instances = values[i].shape[0];
      previous_field = &fields[i];
    }
  }
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].kind == Kind::label) {
      check_labels(fields[i], values[i], classes);
    } else if (fields[i].kind == Kind::target) {
      check_target(fields[i], values[i]);
    } else if (fields[i].kind == Kind::boxes) {
      check_boxes(fields[i], values[i]);
    } else if (fields[i].kind == Kind::polygons) {
      check_polygons(fields[i], values[i], instances);
    }
  }
}

}  // namespace dlcache

#include "compiler/label_values.hpp"

#include "sources/target_values.hpp"

namespace dlcache {
namespace {

/// In one sample. It also keeps instance and ring numbers exact as floats.
constexpr std::int64_t kMaxPoints = std::int64_t{1} << 24U;

static_assert(sizeof(BoxCorners) == 4 * sizeof(float) &&
              sizeof(SourceKeypoint) == 3 * sizeof(float));

template <typename Range>
LabelValue value_of(Field field, const Shape& shape, const Range& elements) {
  const Bytes bytes = std::as_bytes(std::span(elements));
  return {std::move(field), Extents(shape), {bytes.begin(), bytes.end()}};
}

template <typename T, typename Member>
LabelValue each(Field field, const Annotations& labels, Member member) {
  std::vector<T> elements;
  elements.reserve(labels.instances.size());
  for (const Instance& instance : labels.instances) {
    elements.push_back(static_cast<T>(instance.*member));
  }
  Shape shape = field.shape;
  shape[0] = std::ssize(elements);
  return value_of(std::move(field), shape, elements);
}

void check_points(std::int64_t count) {
  if (count > kMaxPoints) {
    fail("its labels have more than {} points", kMaxPoints);
  }
}

LabelValue keypoints_of(const Field& field, const Annotations& labels) {
  const std::int64_t count = field.shape[1];
  check_points(std::ssize(labels.instances) * count);
  std::vector<SourceKeypoint> points;
  for (const Instance& instance : labels.instances) {
    const std::size_t end = points.size() + static_cast<std::size_t>(count);
    points.insert(points.end(), instance.keypoints.begin(), instance.keypoints.end());
    points.resize(end);
  }
  return value_of(field, {std::ssize(labels.instances), count, 3}, points);
}

LabelValue polygons_of(const Field& field, const Annotations& labels) {
  std::vector<std::array<float, 4>> vertices;
  for (std::size_t owner = 0; owner < labels.instances.size(); ++owner) {
    const std::vector<Ring>& rings = labels.instances[owner].rings;
    for (std::size_t ring = 0; ring < rings.size(); ++ring) {
      check_points(std::ssize(vertices) + std::ssize(rings[ring]));
      for (const Position point : rings[ring]) {
        vertices.push_back({point.x, point.y, static_cast<float>(owner), static_cast<float>(ring)});
      }
    }
  }
  return value_of(field, {std::ssize(vertices), 4}, vertices);
}

LabelValue column_of(const Field& field, const std::string& value) {
  if (field.kind == Kind::target) {
    return value_of(field, field.shape, unpack_target(field, value));
  }
  Shape shape = field.shape;
  if (!shape.empty() && shape[0] == kRagged) {
    const std::size_t row = byte_size(field.dtype, std::span(shape).subspan(1));
    shape[0] = static_cast<std::int64_t>(value.size() / std::max<std::size_t>(row, 1));
  }
  if (byte_size(field.dtype, shape) != value.size()) {
    fail("the field {} has {}, which does not match the shape {}", quote(field.name),
         counted(value.size(), "byte"), describe_shape(field.shape));
  }
  return value_of(field, shape, value);
}

}  // namespace

std::vector<LabelValue> label_values(const SourceFields& source_fields, const SourceItem& item,
                                     const Annotations& labels, const cv::Mat& mask,
                                     cv::Size original_size) {
  std::size_t next = 0;
  const auto value_for = [&](const Field& field, SourceField::From from) {
    using From = SourceField::From;
    switch (from) {
      case From::label:
        return value_of(field, {}, std::array{item.label});
      case From::mask:
        return value_of(field, {mask.rows, mask.cols},
                        std::span(mask.data, mask.total() * mask.elemSize()));
      case From::boxes:
        return each<BoxCorners>(field, labels, &Instance::box);
      case From::categories:
        return each<std::int64_t>(field, labels, &Instance::category);
      case From::keypoints:
        return keypoints_of(field, labels);
      case From::polygons:
        return polygons_of(field, labels);
      case From::tag:
        return field.dtype == DType::boolean ? each<std::uint8_t>(field, labels, &Instance::tag)
                                             : each<std::int64_t>(field, labels, &Instance::tag);
      case From::unique_keypoints: {
        std::vector<SourceKeypoint> points = labels.unique_keypoints;
        points.resize(static_cast<std::size_t>(field.shape[0]));
        return value_of(field, field.shape, points);
      }
      case From::image_id:
        return value_of(field, {}, std::array{item.image_id});
      default:
        return column_of(field, item.values.at(next++));
    }
  };
  std::vector<LabelValue> values;
  for (const auto& [field, from] : source_fields.all()) {
    values.push_back(value_for(field, from));
  }
  const std::array<std::int64_t, 2> original = {original_size.height, original_size.width};
  values.push_back(value_of(fields::array("original_size", DType::int64, {2}), {2}, original));
  return values;
}

}  // namespace dlcache

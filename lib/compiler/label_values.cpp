#include "compiler/label_values.hpp"

#include "sources/target_values.hpp"

namespace dlcache {
namespace {

/// In one sample. It also keeps instance and ring numbers exact as floats.
constexpr std::int64_t kMaxPoints = std::int64_t{1} << 24U;

static_assert(sizeof(Corners) == 4 * sizeof(float) && sizeof(Landmark) == 3 * sizeof(float));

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

LabelValue keypoints_of(const Annotations& labels, std::int64_t count) {
  check_points(std::ssize(labels.instances) * count);
  std::vector<Landmark> points;
  for (const Instance& instance : labels.instances) {
    const std::size_t end = points.size() + static_cast<std::size_t>(count);
    points.insert(points.end(), instance.keypoints.begin(), instance.keypoints.end());
    points.resize(end);
  }
  return value_of(fields::keypoints("keypoints", {kRagged, count}),
                  {std::ssize(labels.instances), count, 3}, points);
}

LabelValue polygons_of(const Annotations& labels) {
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
  return value_of(fields::polygons("polygons"), {std::ssize(vertices), 4}, vertices);
}

LabelValue column_of(const Field& field, const std::string& value) {
  if (field.kind == Kind::target) {
    return value_of(field, field.shape, unpack_target(field, value));
  }
  return value_of(field, field.kind == Kind::text ? Shape{std::ssize(value)} : field.shape, value);
}

}  // namespace

std::vector<LabelValue> label_values(const LabelKinds& kinds, const SourceItem& item,
                                     const Annotations& labels, const cv::Mat& mask,
                                     cv::Size original_size) {
  std::vector<LabelValue> values;
  if (kinds.label) {
    values.push_back(value_of(fields::label("label"), {}, std::array{item.label}));
  }
  if (kinds.mask) {
    values.push_back(value_of(fields::mask("mask", *kinds.mask), {mask.rows, mask.cols},
                              std::span(mask.data, mask.total() * mask.elemSize())));
  }
  if (kinds.instances) {
    values.push_back(each<Corners>(fields::boxes("boxes"), labels, &Instance::box));
    values.push_back(
        each<std::int64_t>(fields::label("categories", true), labels, &Instance::category));
  }
  if (kinds.keypoints > 0) {
    values.push_back(keypoints_of(labels, kinds.keypoints));
  }
  if (kinds.polygons) {
    values.push_back(polygons_of(labels));
  }
  if (kinds.tag) {
    values.push_back(kinds.tag->dtype == DType::boolean
                         ? each<std::uint8_t>(*kinds.tag, labels, &Instance::tag)
                         : each<std::int64_t>(*kinds.tag, labels, &Instance::tag));
  }
  if (const std::int64_t count = kinds.unique_keypoints; count > 0) {
    std::vector<Landmark> points = labels.unique_keypoints;
    points.resize(static_cast<std::size_t>(count));
    values.push_back(
        value_of(fields::keypoints("unique_keypoints", {count}, false), {count, 3}, points));
  }
  if (kinds.image_id) {
    values.push_back(
        value_of(fields::array("image_id", DType::int64, {}), {}, std::array{item.image_id}));
  }
  for (std::size_t i = 0; i < kinds.columns.size(); ++i) {
    values.push_back(column_of(kinds.columns[i], item.values.at(i)));
  }
  const std::array<std::int64_t, 2> original = {original_size.height, original_size.width};
  values.push_back(value_of(fields::array("original_size", DType::int64, {2}), {2}, original));
  return values;
}

}  // namespace dlcache

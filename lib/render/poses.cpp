#include "render/poses.hpp"

#include <algorithm>
#include <utility>

namespace dlcache {
namespace {

Keypoint centre_of(std::span<const Keypoint> points) {
  Point sum;
  double count = 0;
  for (const Keypoint& point : points) {
    if (point.visibility > 0) {
      sum = {sum.x + point.x, sum.y + point.y};
      ++count;
    }
  }
  return count == 0
             ? Keypoint{0, 0, 0}
             : Keypoint{static_cast<float>(sum.x / count), static_cast<float>(sum.y / count), 2};
}

}  // namespace

Poses read_poses(const transforms::RenderKeypoints& t, const Labels& labels,
                 std::optional<std::int64_t> padded) {
  const Annotation& keypoints = labels.named(t.keypoints);
  const bool per_instance = keypoints.field->per_instance;
  const std::int64_t rows = per_instance ? keypoints.shape[0] : 1;
  const auto stored = static_cast<std::size_t>(keypoints.shape[per_instance ? 1 : 0]);
  Poses poses{{}, per_instance ? padded.value_or(rows) : 1, count_parts(t, *keypoints.field)};
  for (std::size_t row = 0; std::cmp_less(row, rows); ++row) {
    for (const Keypoint& point : keypoints.as<Keypoint>().subspan(row * stored, stored)) {
      poses.points.push_back({point.x - 0.5F, point.y - 0.5F, point.visibility});
    }
    if (t.style == transforms::MapStyle::dekr) {
      poses.points.push_back(centre_of(std::span(poses.points).last(stored)));
      const auto box = labels.first(Kind::boxes)->as<float>().subspan(4 * row, 4);
      poses.areas.push_back(std::max(box[2] - box[0], 1.0F) * std::max(box[3] - box[1], 1.0F));
    }
  }
  if (t.identities) {
    const auto identities = labels.named(*t.identities).as<std::int64_t>();
    poses.identities.assign(identities.begin(), identities.end());
  }
  const auto instances = static_cast<std::size_t>(poses.instances);
  poses.points.resize(instances * static_cast<std::size_t>(poses.parts));
  poses.areas.resize(instances);
  poses.identities.resize(instances, -1);
  return poses;
}

}  // namespace dlcache

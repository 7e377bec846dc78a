#include "plan/output.hpp"

#include <algorithm>

#include "base/errors.hpp"

namespace dlcache {

std::vector<KeypointMap> list_keypoint_maps(const transforms::RenderKeypoints& t,
                                            std::int64_t instances, std::int64_t parts) {
  using Role = KeypointMap::Role;
  using Style = transforms::MapStyle;
  const bool is_dekr = t.style == Style::dekr;
  if (parts < (is_dekr ? 2 : 1)) {
    reject("field {} must have a fixed number of keypoints, and at least one", quote(t.keypoints));
  }
  if (t.style == Style::limbs) {
    for (const auto& ends : t.limbs) {
      if (std::ranges::min(ends) < 0 || std::ranges::max(ends) >= parts) {
        reject(
            "limbs has the pair ({}, {}), but the keypoints of field {} are numbered from 0 to {}",
            ends[0], ends[1], quote(t.keypoints), parts - 1);
      }
    }
    return {{Role::vectors, t.prefix + "vectors", 2 * std::ssize(t.limbs)}};
  }
  const std::int64_t planes = t.identities ? instances : parts;
  std::vector<KeypointMap> maps = {{Role::heatmaps, t.prefix + "heatmaps", planes},
                                   {Role::heatmap_weights, t.prefix + "heatmap_weights", planes}};
  if (is_dekr || t.vector_scale) {
    const std::int64_t pairs = planes - (is_dekr ? 1 : 0);
    maps.push_back({Role::vectors, t.prefix + "vectors", 2 * pairs});
    maps.push_back({Role::vector_weights, t.prefix + "vector_weights", 2 * pairs});
  }
  return maps;
}

std::int64_t count_parts(const transforms::RenderKeypoints& t, const Field& keypoints) {
  return keypoints.shape[keypoints.shape.size() - 2] +
         (t.style == transforms::MapStyle::dekr ? 1 : 0);
}

}  // namespace dlcache

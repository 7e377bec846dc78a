// The planes that RenderKeypoints adds to a batch. They are nearly all background, so each is
// filled at the speed of memory, and then a small patch is drawn for each point.
#pragma once

#include <string>
#include <vector>

#include "augment/poses.hpp"

namespace dlcache {

/// One float32 array of planes.
struct KeypointMap {
  enum class Role : std::uint8_t { heatmaps, heatmap_weights, vectors, vector_weights };

  Role role = Role::heatmaps;
  std::string name;
  std::int64_t planes = 0;
};

struct MapTarget {
  float* data = nullptr;
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// As for a PixelTarget.
  bool streaming = false;
};

/// For poses of this shape. `instances` matters only with identities. Throws std::invalid_argument
/// if they do not suit.
std::vector<KeypointMap> list_keypoint_maps(const transforms::RenderKeypoints& t,
                                            std::int64_t instances, std::int64_t parts);

/// Throws Error for an identity that has no plane.
void render_keypoint_map(const transforms::RenderKeypoints& t, const KeypointMap& map,
                         const Poses& poses, const MapTarget& target);

}  // namespace dlcache

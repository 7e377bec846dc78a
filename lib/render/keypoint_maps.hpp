// Renders the planes that RenderKeypoints adds to a batch. They are nearly all background, so each
// is filled at the speed of memory, and then only a small patch is computed for each point.
#pragma once

#include "plan/output.hpp"
#include "render/poses.hpp"

namespace dlcache {

/// The contiguous float32 planes that a map is written to, each of height × width.
struct MapTarget {
  float* data = nullptr;
  std::int64_t height = 0;
  std::int64_t width = 0;
  /// Whether to bypass the CPU's caches, which is faster if the planes would not stay in them.
  bool streaming = false;
};

/// Any thread may call this. Throws Error for an identity that has no plane.
void render_keypoint_map(const transforms::RenderKeypoints& t, const KeypointMap& map,
                         const Poses& poses, const MapTarget& target);

}  // namespace dlcache

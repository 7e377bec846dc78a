// A sample's keypoints as DeepLabCut's models are given them: pixel i is centred on i, not on
// i + 0.5.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plan/labels.hpp"
#include "plan/output.hpp"

namespace dlcache {

struct Poses {
  /// Instances × parts. For dekr, an instance's last part is its centre.
  std::vector<Keypoint> points;
  std::int64_t instances = 0;
  std::int64_t parts = 0;
  /// For each instance, if the maps need them. A negative identity is none.
  std::vector<float> areas = {};
  std::vector<std::int64_t> identities = {};

  [[nodiscard]] const Keypoint& at(std::int64_t instance, std::int64_t part) const {
    return points[static_cast<std::size_t>((instance * parts) + part)];
  }
};

/// `padded` is the count of PadInstances, whose rows take part as hidden points.
Poses read_poses(const transforms::RenderKeypoints& t, const Labels& labels,
                 std::optional<std::int64_t> padded);

}  // namespace dlcache

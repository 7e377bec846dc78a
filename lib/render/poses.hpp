// A sample's keypoints in DeepLabCut's convention, where pixel i is centred on i, not on i + 0.5.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plan/labels.hpp"
#include "plan/output.hpp"

namespace dlcache {

struct Poses {
  /// These are instances × parts points. In the style dekr, an instance's last part is its centre.
  std::vector<Keypoint> points;
  std::int64_t instances = 0;
  std::int64_t parts = 0;
  /// These two have a value for each instance, if the maps need it. A negative identity means none.
  std::vector<float> areas = {};
  std::vector<std::int64_t> identities = {};

  [[nodiscard]] const Keypoint& at(std::int64_t instance, std::int64_t part) const {
    return points[static_cast<std::size_t>((instance * parts) + part)];
  }
};

/// `padded` is the number of rows that PadInstances gives. The added rows become invisible points.
Poses read_poses(const transforms::RenderKeypoints& t, const Labels& labels,
                 std::optional<std::int64_t> padded);

}  // namespace dlcache

// Keeps the pixels that several images read: a stored image that a sample's views share, and the
// result of a pass that two mixed samples share. Each is made once, when it is first needed.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "plan/sample_plan.hpp"
#include "render/surface.hpp"

namespace dlcache {

/// The part of a stored image that holds all that a sample's views read of it.
struct SharedRegion {
  const PixelSource* source = nullptr;
  const ImagePass* reader = nullptr;
  Slice rows, columns;
  /// The sum of the areas that the views read.
  std::int64_t area_read = 0;
};

/// Returns the regions that are quicker to decode once than for each view.
std::vector<SharedRegion> find_shared_regions(const SamplePlan& plan);

/// While one of these exists, its thread renders through it. A thread may have one at a time.
class SharedPixels {
 public:
  SharedPixels();
  SharedPixels(const SharedPixels&) = delete;
  SharedPixels& operator=(const SharedPixels&) = delete;
  ~SharedPixels();

  /// Announces a plan that will be rendered. It must outlive this.
  void add(const SamplePlan& plan);

  /// Returns this part of a stored image, or nothing if it is not shared.
  static std::optional<PixelView> decoded(const PixelSource& source, Slice rows, Slice columns);

  /// Returns the result of a pass. Only that of a shared pass is kept.
  static std::shared_ptr<const Surface> rendered(const ImagePass& pass);

 private:
  std::vector<std::pair<SharedRegion, std::optional<Surface>>> regions_;
  std::vector<std::pair<const ImagePass*, std::shared_ptr<const Surface>>> results_;
};

}  // namespace dlcache

#include "sources/layouts/coco/coco_labels.hpp"

#include <algorithm>

#include "sources/label_limits.hpp"
#include "sources/layouts/coco/run_lengths.hpp"

namespace dlcache {

Annotations annotate(const std::vector<CocoAnnotation>& all, const std::string& place,
                     FrameSize size) {
  Annotations labels;
  labels.place = place;
  std::size_t runs = 0;
  for (const CocoAnnotation& annotation : all) {
    if (runs += annotation.runs.size(); runs > kMaxRunsInAll) {
      fail("{} {}: the image's run-length masks have more than {} runs in total", place,
           annotation.instance.origin, kMaxRunsInAll);
    }
  }
  for (const CocoAnnotation& annotation : all) {
    Instance& instance = labels.instances.emplace_back(annotation.instance);
    if (annotation.runs_size != FrameSize()) {
      try {
        if (annotation.runs_size != size) {
          fail("its mask is {}x{}, but the image is {}x{}", annotation.runs_size.width,
               annotation.runs_size.height, size.width, size.height);
        }
        instance.rings = trace_run_lengths(annotation.runs, size);
      } catch (const Error& error) {
        fail("{} {}: {}", place, instance.origin, error.what());
      }
    }
    if (!annotation.has_box) {
      instance.box = extent_of(instance);
    }
    if (annotation.short_polygons > 0) {
      labels.changes[Change::short_polygons_left_out] += annotation.short_polygons;
    }
  }
  return labels;
}

void resolve(CocoImage& image, const CocoCategories& categories,
             const std::vector<std::int64_t>& ids, SourceFields& source_fields) {
  for (CocoAnnotation& annotation : image.annotations) {
    Instance& instance = annotation.instance;
    const auto category = categories.find(instance.category);
    if (category == categories.end()) {
      image.problem =
          fmt::format("{}: no category has the id {}", instance.origin, instance.category);
      return;
    }
    const std::size_t named = category->second.keypoints.size();
    if (named > 0 && !instance.keypoints.empty() && instance.keypoints.size() != named) {
      image.problem = fmt::format("{}: it has {}, but its category defines {}", instance.origin,
                                  counted(instance.keypoints.size(), "keypoint"), named);
      return;
    }
    instance.category = std::ranges::lower_bound(ids, instance.category) - ids.begin();
    source_fields.add_keypoints(std::ssize(instance.keypoints));
    if (!instance.rings.empty() || annotation.runs_size != FrameSize()) {
      source_fields.add_polygons();
    }
  }
}

void name_keypoints(const CocoCategories& categories, SourceSummary& summary) {
  std::vector<std::string> names;
  for (const auto& [id, category] : categories) {
    if (!names.empty() && !category.keypoints.empty() && category.keypoints != names) {
      summary.notices.emplace_back(
          "the categories define different keypoints, so the cache stores no keypoint names and no "
          "left-right pairs for flips");
      return;
    }
    names = names.empty() ? category.keypoints : names;
  }
  if (std::ssize(names) == summary.fields.keypoints()) {
    summary.number_lists["flip_index"] = mirror_twins(names);
    summary.name_lists["keypoint_names"] = std::move(names);
  }
}

void check_not_corners(const Path& path, const CocoFile& file) {
  constexpr std::int64_t kTooFewToTell = 3;
  constexpr float kFar = 1.1F;
  std::int64_t far = 0;
  bool by_area = true;
  std::string example;
  for (const auto& [id, image] : file.images) {
    const Position limit = {static_cast<float>(image.size.width) + 1,
                            static_cast<float>(image.size.height) + 1};
    for (const CocoAnnotation& annotation : image.annotations) {
      const auto [low, high] = annotation.instance.box;
      const Position last = {high.x - low.x, high.y - low.y};
      if (last.x < low.x || last.y < low.y || last.x > limit.x || last.y > limit.y) {
        return;
      }
      if (high.x > kFar * limit.x || high.y > kFar * limit.y) {
        ++far;
        by_area = by_area && annotation.area_fits_corners;
        example = annotation.instance.origin;
      }
    }
  }
  if (far > 0 && (by_area || (far > kTooFewToTell && 10 * far >= file.annotations))) {
    fail(
        "{}, annotation {}: the box extends far outside the image. Every `bbox` in the file would "
        "fit if it were read as two corners, but a COCO box must be x, y, width and height",
        quote(path.native()), example);
  }
}

}  // namespace dlcache

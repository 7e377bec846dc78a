// Checks a COCO file's annotations, and turns them into an image's labels.
#pragma once

#include "sources/layouts/coco/coco_file.hpp"

namespace dlcache {

using CocoCategories = std::map<std::int64_t, CocoCategory>;

/// Traces the run-length masks, and fills in missing boxes. Throws Error, naming `place`.
Annotations annotate(const std::vector<CocoAnnotation>& all, const std::string& place,
                     FrameSize size);

/// Replaces category ids with class numbers, and notes which fields the annotations need.
void resolve(CocoImage& image, const CocoCategories& categories,
             const std::vector<std::int64_t>& ids, SourceFields& source_fields);

/// Stores the keypoints' names and mirror twins, if the categories agree on them.
void name_keypoints(const CocoCategories& categories, SourceSummary& summary);

/// Throws Error if each `bbox` holds two corners, as some programs write. The sign is that the last
/// two numbers are always a point of the image beyond the first two, and that either the boxes
/// often reach far outside the image, or their `area` is that between the corners.
void check_not_corners(const Path& path, const CocoFile& file);

}  // namespace dlcache

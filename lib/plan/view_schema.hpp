// What the samples of a view look like, as far as transforms need to know.
#pragma once

#include <set>

#include "dlcache/field.hpp"
#include "dlcache/views.hpp"

namespace dlcache {

struct ViewSchema {
  /// The number of frames, if the samples are clips.
  std::optional<std::int64_t> frames;
  /// The fields of one frame. They are the cache's, followed by those that the view adds.
  std::vector<Field> fields;
  /// The fields that the first sample of a sequence holds for all of its frames.
  std::set<std::string, std::less<>> tracks;
  /// The values of images and masks where a window overhangs.
  views::Fill fill;
  bool has_windows = false;
  /// Whether a sample's location is drawn anew in each epoch.
  bool is_random = false;
};

}  // namespace dlcache

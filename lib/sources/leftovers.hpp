// Checks that a reading explains its source: it must leave over nothing that looks like labels or
// masks.
#pragma once

#include <optional>

#include "sources/listing.hpp"

namespace dlcache {

struct Leftover {
  /// A clause, such as `"labels.csv" names the images`.
  std::string evidence;
  /// Options that may read it. They have not been tried.
  std::optional<Remedy> suggestion;
};

/// The quoted path below `root`, for the evidence.
inline std::string shown(const Path& path, const Folder& root) {
  return quote(path.lexically_relative(root.path).native());
}

/// Among the files that are not images and that `listing` does not explain: a table or list that
/// names images, a file for each image, or one whose name promises labels that the reading lacks.
/// Fainter signs become notices.
std::optional<Leftover> find_leftover_files(const Request& request, Listing& listing);

/// Among the images that `listing` neither uses nor explains: masks, or a folder that pairs with
/// its images one to one.
std::optional<Leftover> find_leftover_images(const Request& request, Listing& listing);

/// Among images that would all become samples: masks, or two folders that show the same scenes.
std::optional<Leftover> find_masks_among_samples(const Folder& base);

}  // namespace dlcache

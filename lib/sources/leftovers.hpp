// Checks that a reading of a source leaves no files over that look like labels or masks.
#pragma once

#include <optional>

#include "sources/listing.hpp"

namespace dlcache {

/// A sign that the source has labels or masks that were not read.
struct Leftover {
  /// The evidence is a clause for a message, such as `"labels.csv" names the images`.
  std::string evidence;
  /// These options may read the leftover files. They have not been tried.
  std::optional<Remedy> suggestion;
};

/// Returns the path relative to `root`, in quotes.
inline std::string shown(const Path& path, const Folder& root) {
  return quote(path.lexically_relative(root.path).native());
}

/// Searches the non-image files that `listing` does not explain for a table or list of images, a
/// file for each image, or a name that suggests unread labels. Weaker signs become notices.
std::optional<Leftover> find_leftover_files(const Request& request, Listing& listing);

/// Searches the images that `listing` neither uses nor explains for masks, or for a folder that
/// pairs one to one with the listing's images.
std::optional<Leftover> find_leftover_images(const Request& request, Listing& listing);

/// Searches images that would all become samples for masks, or for two folders of the same scenes.
std::optional<Leftover> find_masks_among_samples(const Folder& base);

}  // namespace dlcache

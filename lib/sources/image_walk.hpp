// Finds the image files under a folder, holding one listing for each level at a time.
#pragma once

#include <functional>
#include <string>

#include "base/file.hpp"

namespace dlcache {

/// An image or a folder that `walk_images` has found.
struct WalkEntry {
  /// This is the path relative to the root. A folder's key ends in "/".
  std::string key;
  /// This says why a folder or link, which might hold images, cannot be followed. It may be empty.
  std::string problem;

  [[nodiscard]] bool is_readable_folder() const { return key.ends_with('/') && problem.empty(); }
};

/// Visits the folders and images below `root` in the byte order of their keys. An image is a file
/// with an image's extension or first bytes, even one that dlcache cannot decode. Links are
/// followed, but not back into a folder that is being walked. Hidden files, system litter, GDAL's
/// sidecars and caches are passed over. `visit_other` is given the keys of a folder's other
/// files, in no particular order, right after the folder itself is visited.
void walk_images(const Path& root, const std::function<void(WalkEntry)>& visit,
                 const std::function<void(const std::string&)>& visit_other = {});

/// Returns whether a file or folder of this name is hidden, or is one that a system leaves behind.
bool is_litter(std::string_view name);

bool has_image_extension(const Path& path);

/// The extension must include its dot, and may be in any letter case.
bool is_image_extension(std::string_view extension);

}  // namespace dlcache

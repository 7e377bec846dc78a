// Looks for files whose names pair, from a few names in a few folders. It opens no file.
#pragma once

#include "sources/layouts/masks/mask_names.hpp"
#include "sources/layouts/masks/mask_places.hpp"

namespace dlcache {

/// More sibling folders than this are classes or samples, so only suggestive names are followed.
inline constexpr std::size_t kMaxSiblings = 12;

/// A possible image (index 0) and its possible mask (index 1). It points into the folder trees.
struct NamePair {
  std::array<const Folder*, 2> folders;
  std::array<const std::string*, 2> names;
  std::array<NameForm, 2> forms;
};

/// What `probe_names` found.
struct Probes {
  /// Two files that could each be the other's mask are listed in both orders.
  std::vector<NamePair> pairs;
  /// These are the folders of possible masks that were examined.
  std::vector<const Folder*> folders;
};

Probes probe_names(MaskPlaces& places);

}  // namespace dlcache

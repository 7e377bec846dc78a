// Looks for files whose names pair, from a few names in a few folders. It opens no file.
#pragma once

#include "sources/layouts/masks/mask_names.hpp"
#include "sources/layouts/masks/mask_places.hpp"

namespace dlcache {

/// Among more folders than this, which are classes or samples, only telling names are followed.
inline constexpr std::size_t kMaxSiblings = 12;

/// A file that may be an image, and then one that may be its mask.
struct NamePair {
  std::array<const Folder*, 2> folders;
  std::array<const std::string*, 2> names;
  std::array<NameForm, 2> forms;
};

struct Probes {
  /// Two files that could each be the other's mask are here twice.
  std::vector<NamePair> pairs;
  /// The folders that were looked at, among those that may hold masks.
  std::vector<const Folder*> folders;
};

Probes probe_names(MaskPlaces& places);

}  // namespace dlcache

// Chooses among the ways in which a dataset's files pair.
#pragma once

#include <set>

#include "sources/layouts/masks/mask_pairs.hpp"

namespace dlcache {

/// Keeps the pairings that fit together, and returns the dropped files that only show the same
/// masks in another form. Throws Refusal if several sets of masks or of images could be meant.
std::vector<std::string> choose_pairings(std::vector<Pairing>& pairings, const MaskPlaces& places);

/// Throws Refusal if the names of the masks that were found say that they are depth maps or
/// restored images, which may have a mask's few flat values too.
void check_named_as_masks(const std::vector<Pairing>& pairings, const MaskPlaces& places);

/// Returns the parts that the folders' paths share, with a `*` wherever they differ.
PathParts merged_folders(const std::set<std::string_view>& folders);

}  // namespace dlcache

// Chooses among the ways in which a dataset's files pair.
#pragma once

#include "sources/layouts/masks/mask_pairs.hpp"

namespace dlcache {

/// Leaves the pairings that make one reading, and returns the files of the others that only show
/// its masks in another form. Throws Refusal if several sets of masks or of images could be meant.
std::vector<std::string> choose_pairings(std::vector<Pairing>& pairings, const MaskPlaces& places);

}  // namespace dlcache

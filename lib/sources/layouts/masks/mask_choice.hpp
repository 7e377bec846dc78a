// Chooses among the ways in which a dataset's files pair.
#pragma once

#include "sources/layouts/masks/mask_pairs.hpp"

namespace dlcache {

/// Keeps the pairings that fit together, and returns the dropped files that only show the same
/// masks in another form. Throws Refusal if several sets of masks or of images could be meant.
std::vector<std::string> choose_pairings(std::vector<Pairing>& pairings, const MaskPlaces& places);

}  // namespace dlcache

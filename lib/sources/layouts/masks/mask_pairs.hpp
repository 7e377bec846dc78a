// Pairs all of a dataset's images with their masks.
#pragma once

#include "sources/layouts/masks/mask_rules.hpp"

namespace dlcache {

/// Absolute paths.
struct MaskPair {
  std::string image;
  std::string mask;
};

/// The files that pair in one way. An image with several masks has a pair for each.
struct Pairing {
  /// Unset if they pair by what the patterns of `--images` and `--masks` mark.
  std::optional<MaskRule> rule;
  std::vector<MaskPair> pairs;
};

/// Has no pairs if the rule holds for too few of the files to be more than chance.
Pairing apply_rule(const MaskRule& rule, MaskPlaces& places);

/// The pairings of the one reading, each with some pairs. `side_files` gets the images that only
/// show its masks in another form. Throws Error if there is no reading, and Refusal for several.
std::vector<Pairing> pair_files(MaskPlaces& places, std::vector<std::string>& side_files);

inline std::string_view folder_in(std::string_view file) { return file.substr(0, file.rfind('/')); }

}  // namespace dlcache

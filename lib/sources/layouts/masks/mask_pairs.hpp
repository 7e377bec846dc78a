// Pairs all of a dataset's images with their masks.
#pragma once

#include "sources/layouts/masks/mask_rules.hpp"

namespace dlcache {

/// The absolute paths of an image and its mask.
struct MaskPair {
  std::string image;
  std::string mask;
};

/// The files that pair in one way. An image with several masks has a pair for each.
struct Pairing {
  /// The rule is unset if the files were paired by the patterns of `--images` and `--masks`.
  std::optional<MaskRule> rule;
  std::vector<MaskPair> pairs;
};

/// The result has no pairs if the rule holds for so few files that it may be chance.
Pairing apply_rule(const MaskRule& rule, MaskPlaces& places);

/// Returns the chosen pairings, none of them empty. `side_files` receives the images that only show
/// the masks in another form. Throws Error if nothing pairs, and Refusal if it is ambiguous.
std::vector<Pairing> pair_files(MaskPlaces& places, std::vector<std::string>& side_files);

/// Returns the part of a path before its last slash.
inline std::string_view folder_in(std::string_view file) { return file.substr(0, file.rfind('/')); }

}  // namespace dlcache

// Finds how a dataset's masks lie relative to its images, from a bounded number of names and files.
#pragma once

#include "sources/layouts/masks/mask_names.hpp"
#include "sources/layouts/masks/mask_places.hpp"

namespace dlcache {

/// What marks the path of an image, or that of a mask.
struct PathForm {
  /// The folders that the other's path does not have, such as "gtFine".
  PathParts folders;
  NameForm name;

  /// All that marks it, as one text for finding words in.
  [[nodiscard]] std::string text() const;

  auto operator<=>(const PathForm&) const = default;
};

/// A mask's path is its image's, with `mask` in place of `image`.
struct MaskRule {
  /// How many parts of the absolute path come before the forms' folders.
  std::size_t depth = 0;
  PathForm image;
  PathForm mask;
  /// How many parts the path of an image's folder has, if `image` has no folders to tell it by.
  std::size_t length = 0;
  /// The first folders of the two forms start with a sample's name, which is left out of them: for
  /// "case7_scan" and "case7_lesion", the forms have "_scan" and "_lesion".
  bool names_samples = false;

  [[nodiscard]] bool is_beside() const { return image.folders.empty() && mask.folders.empty(); }

  /// Whether the two folders are named as "images" and "masks" are.
  [[nodiscard]] bool is_conventional() const;

  /// Whether a mask's name has another word in place of the image's, and that word does not say
  /// "mask". Such names may pair by chance, as "cat_1" and "dog_1" do.
  [[nodiscard]] bool replaces_a_word() const;

  /// Where the masks of this folder's images belong. Empty if the rule is not about that folder.
  [[nodiscard]] std::optional<PathParts> mask_folder(const PathParts& folder) const;

  /// The core of a name, if that is an image's, or a mask's.
  [[nodiscard]] std::optional<std::string> image_core(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> mask_core(std::string_view name) const;

  auto operator<=>(const MaskRule&) const = default;
};

/// The rules by which some names pair, and whose masks are conventional, given, or look like masks.
/// Some of them may hold for a few files by chance.
std::vector<MaskRule> find_mask_rules(MaskPlaces& places);

}  // namespace dlcache

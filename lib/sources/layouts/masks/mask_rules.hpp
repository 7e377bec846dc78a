// Finds how a dataset's masks lie relative to its images, from a bounded number of names and files.
#pragma once

#include "sources/layouts/masks/mask_names.hpp"
#include "sources/layouts/masks/mask_places.hpp"

namespace dlcache {

/// The parts of a path that distinguish an image from its mask, or a mask from its image.
struct PathForm {
  /// These are the folders that the other file's path lacks, such as "gtFine".
  PathParts folders;
  NameForm name;

  /// Returns the folders, prefix and suffix as one string, to search for words in.
  [[nodiscard]] std::string text() const;

  auto operator<=>(const PathForm&) const = default;
};

/// A rule that turns an image's path into its mask's, by putting `mask` in place of `image`.
struct MaskRule {
  /// This many components of the absolute path come before the forms' folders.
  std::size_t depth = 0;
  PathForm image;
  PathForm mask;
  /// If `image` has no folders, the path of an image's folder must have this many components.
  std::size_t length = 0;
  /// Whether the first folders of both forms start with a sample's name, which the forms omit: for
  /// "case7_scan" and "case7_lesion", the forms have "_scan" and "_lesion".
  bool names_samples = false;

  [[nodiscard]] bool is_beside() const { return image.folders.empty() && mask.folders.empty(); }

  /// Returns whether the two folders have usual names, such as "images" and "masks".
  [[nodiscard]] bool is_conventional() const;

  /// Returns whether a mask's name replaces a word of the image's with one that does not mean
  /// "mask". Such names may pair by chance, as "cat_1" and "dog_1" do.
  [[nodiscard]] bool replaces_a_word() const;

  /// Returns the folder of the masks for this folder's images, or nothing if the rule does not fit.
  [[nodiscard]] std::optional<PathParts> mask_folder(const PathParts& folder) const;

  /// These return the core of a name, if it has the form of an image's or of a mask's.
  [[nodiscard]] std::optional<std::string> image_core(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> mask_core(std::string_view name) const;

  auto operator<=>(const MaskRule&) const = default;
};

/// Returns the rules that pair some names, if their masks are in conventional folders, were given
/// by the user, or look like masks. Some rules may hold for a few files by chance.
std::vector<MaskRule> find_mask_rules(MaskPlaces& places);

}  // namespace dlcache

// The tables of classes that a dataset keeps with its masks.
#pragma once

#include "sources/layouts/masks/mask_colors.hpp"
#include "sources/listing.hpp"

namespace dlcache {

struct OwnTables {
  /// Files that give each class's colour.
  std::vector<Path> colors;
  /// Files that name the masks' values, such as Roboflow's _classes.csv.
  std::vector<Path> names;
};

/// Looks in and above the folders of the listing's masks, and in folders without images. It
/// explains what it finds.
OwnTables find_own_tables(const Request& request, Listing& listing);

/// The one table that these files hold. Throws Refusal if they differ.
ClassTable read_own_colors(std::span<const Path> files);

/// A value that none of the files names is named by its number. Throws Error if they disagree.
std::vector<std::string> read_own_names(std::span<const Path> files);

}  // namespace dlcache

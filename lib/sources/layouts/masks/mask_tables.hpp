// The tables of classes that a dataset keeps with its masks.
#pragma once

#include "sources/layouts/masks/mask_colors.hpp"
#include "sources/listing.hpp"

namespace dlcache {

/// The tables found in a dataset. Those in `colors` give each class's colour, and those in `names`,
/// such as Roboflow's _classes.csv, name the masks' values.
struct OwnTables {
  std::vector<Path> colors;
  std::vector<Path> names;
};

/// Searches in and above the masks' folders and in folders without images, and calls
/// `Listing::explain` for each table that it finds.
OwnTables find_own_tables(const Request& request, Listing& listing);

/// Reads the colour table that all these files hold. Throws Refusal if they differ.
ClassTable read_own_colors(std::span<const Path> files);

/// Returns each value's name, or its number if it has none. Throws Error if the files disagree.
std::vector<std::string> read_own_names(std::span<const Path> files);

}  // namespace dlcache

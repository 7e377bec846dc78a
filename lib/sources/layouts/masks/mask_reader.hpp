// Lists a dataset's images with the files that pair with them: masks, depth maps or targets.
#pragma once

#include "sources/layouts/masks/paired_role.hpp"
#include "sources/listing.hpp"

namespace dlcache {

/// Fills an empty listing with the images that should have a file in this role. It declares the
/// field only for masks.
void read_paired_images(const Request& request, const PairedRole& role, Listing& listing);

/// Adds a file in a further role to the `paired_files` of each item, or else gives it a problem.
void add_paired_files(const Request& request, const PairedRole& role, Listing& listing);

}  // namespace dlcache

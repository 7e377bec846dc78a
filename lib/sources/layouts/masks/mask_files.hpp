// What the layouts that pair images with mask files share.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

inline constexpr std::array kMaskFolders = {
    "masks", "mask", "segmentationclass", "ann_dir", "labels", "annotations", "gt", "ground_truth"};

/// Decides what the items' masks store, and gives the listing their classes. It reads each mask's
/// header once. A file that cannot be read is reported when its image is compiled. Throws Refusal
/// if the masks do not agree on what their values mean.
void resolve_masks(const Request& request, Listing& listing);

}  // namespace dlcache

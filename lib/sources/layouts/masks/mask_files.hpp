// What the layouts that pair images with mask files share.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

inline constexpr std::array kMaskFolders = {
    "masks", "mask", "segmentationclass", "ann_dir", "labels", "annotations", "gt", "ground_truth"};

/// Decides how the items' masks are stored, and sets the listing's classes. It reads each mask's
/// header once. An unreadable file is reported later, when its image is compiled. Throws Refusal if
/// the masks disagree on what their values mean.
void resolve_masks(const Request& request, Listing& listing);

}  // namespace dlcache

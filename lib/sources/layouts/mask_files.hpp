// What the layouts that pair images with mask files share.
#pragma once

#include "sources/source.hpp"

namespace dlcache {

inline constexpr std::array kImageFolders = {"images", "image",   "imgs",
                                             "img",    "img_dir", "jpegimages"};
inline constexpr std::array kMaskFolders = {
    "masks", "mask", "segmentationclass", "ann_dir", "labels", "annotations", "gt", "ground_truth"};

/// Gives the samples a mask, and reads any colour table for its classes.
void expect_masks(const SourceOptions& options, SourceSummary& summary);

/// Widens the masks' dtype, if it cannot hold this file's values. A file that cannot be read is
/// reported when its image is compiled.
void fit_mask_dtype(const Path& mask, SourceSummary& summary);

}  // namespace dlcache

// The fields that follow a sample's image, and their values.
#pragma once

#include <opencv2/core.hpp>
#include <vector>

#include "sources/source.hpp"
#include "store/grid.hpp"

namespace dlcache {

/// One sample's value of a field, before it is encoded. The field has no codec yet.
struct LabelValue {
  Field field;
  Extents shape;
  std::vector<std::byte> bytes;
};

/// Returns the same fields, in one order, for all samples of a source. `mask` must be contiguous.
std::vector<LabelValue> label_values(const SourceFields& source_fields, const SourceItem& item,
                                     const Annotations& labels, const cv::Mat& mask,
                                     cv::Size original_size);

}  // namespace dlcache

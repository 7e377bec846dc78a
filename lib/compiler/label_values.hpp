// The fields that follow a sample's image, and their values.
#pragma once

#include <opencv2/core.hpp>
#include <vector>

#include "sources/source.hpp"
#include "store/grid.hpp"

namespace dlcache {

struct LabelValue {
  /// Without a codec.
  Field field;
  Extents shape;
  std::vector<std::byte> bytes;
};

/// The same fields, in the same order, for every sample of a source. `mask` is dense.
std::vector<LabelValue> label_values(const SourceFields& source_fields, const SourceItem& item,
                                     const Annotations& labels, const cv::Mat& mask,
                                     cv::Size original_size);

}  // namespace dlcache

// Finds the aspect ratios of a dataset's images in the index of its cache. It reads no pixels.
#pragma once

#include "dataset/dataset_impl.hpp"
#include "sampling/aspect_groups.hpp"

namespace dlcache {

/// The function refers to `impl`, and throws Error, naming the sample, if the index is damaged. It
/// is empty for a view of windows, which all have one shape. Throws std::invalid_argument if the
/// dataset has no image or mask to measure.
AspectRatioOf aspect_ratios(const DatasetImpl& impl, const samplers::GroupByAspect& options);

}  // namespace dlcache

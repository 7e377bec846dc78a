// Estimates how large a cache would be with the packed codec, from a few of its images.
#pragma once

#include <optional>

#include "dataset/dataset_impl.hpp"

namespace dlcache::cli {

/// Returns the size of the dataset's files if their lossless images were packed. Returns nothing if
/// it has no such images that are not packed already. The dataset must not be empty.
std::optional<std::uint64_t> estimate_packed_bytes(const DatasetImpl& data);

}  // namespace dlcache::cli

// Converts a dataset to and from the "dataset" entry of a loader's configuration.
#pragma once

#include "base/json.hpp"
#include "dlcache/dataset.hpp"

namespace dlcache {

Json dataset_to_json(const Dataset& dataset);

/// Opens the newest version of each cache. Throws std::invalid_argument if the dataset is a subset
/// or has one in it, since the JSON does not hold its rows.
Dataset dataset_from_json(const Json& json);

}  // namespace dlcache

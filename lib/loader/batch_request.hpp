// Identifies one batch of a loader.
#pragma once

#include <cstdint>

#include "dlcache/array.hpp"

namespace dlcache {

/// Asks for the samples at some positions of an epoch. An `attempt` above 0 asks for replacements.
struct BatchRequest {
  std::int64_t epoch = 0;
  Slice positions;
  std::uint64_t attempt = 0;

  bool operator==(const BatchRequest&) const = default;
};

}  // namespace dlcache

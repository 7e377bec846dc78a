// Names one batch of a configuration.
#pragma once

#include <cstdint>

#include "dlcache/array.hpp"

namespace dlcache {

/// The positions of an epoch that make a batch, after so many attempts.
struct BatchRequest {
  std::int64_t epoch = 0;
  Slice positions;
  std::uint64_t attempt = 0;

  bool operator==(const BatchRequest&) const = default;
};

}  // namespace dlcache

// The limits on the size of labels. docs/reference/limits.md lists them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dlcache {

/// These limit one image's label file, a list or table of all images, and a streamed JSON file.
inline constexpr std::uint64_t kMaxLabelFileBytes = 64'000'000;
inline constexpr std::uint64_t kMaxListFileBytes = 4'000'000'000;
inline constexpr std::uint64_t kMaxJsonFileBytes = 32'000'000'000;

/// These limit one image's instances, the runs in all its run-length masks, and those in each mask.
inline constexpr std::size_t kMaxInstances = 200'000;
inline constexpr std::size_t kMaxRunsInAll = std::size_t{1} << 23U;
inline constexpr std::size_t kMaxRuns = std::size_t{1} << 22U;

}  // namespace dlcache

// How large labels may be. docs/limits.md lists these.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dlcache {

/// For one image's labels, and for a list or table of all images.
inline constexpr std::uint64_t kMaxLabelFileBytes = 64'000'000;
inline constexpr std::uint64_t kMaxListFileBytes = 4'000'000'000;
inline constexpr std::uint64_t kMaxJsonFileBytes = 32'000'000'000;

/// In one image.
inline constexpr std::size_t kMaxInstances = 200'000;
/// Of all its run-length masks, and of each.
inline constexpr std::size_t kMaxRunsInAll = std::size_t{1} << 23U;
inline constexpr std::size_t kMaxRuns = std::size_t{1} << 22U;

}  // namespace dlcache

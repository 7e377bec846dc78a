// Finds the parts of a build that await their merge. Each is a cache of its own inside the cache.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

inline constexpr std::string_view kPartFolder = "parts";
inline constexpr int kMaxParts = 10'000;

/// Identifies one part of a build that is divided into `count` parts.
struct BuildPart {
  int count = 1;
  /// Parts are numbered from 0.
  int number = 0;

  /// Returns a name such as "3/8".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Path in(const Path& cache) const;

  auto operator<=>(const BuildPart&) const = default;
};

/// Returns the parts in `cache` in order, whether or not they are finished.
std::vector<BuildPart> pending_parts(const Path& cache);

/// Returns a list such as "0/8 to 2/8, 5/8". A long list is cut short.
std::string name_parts(std::span<const BuildPart> parts);

}  // namespace dlcache

// Where the parts of a build wait for their merge: each is a cache of its own within the cache.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace dlcache {

inline constexpr std::string_view kPartFolder = "parts";
inline constexpr int kMaxParts = 10'000;

struct BuildPart {
  int count = 1;
  /// From 0.
  int number = 0;

  /// Such as "3/8".
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Path in(const Path& cache) const;

  auto operator<=>(const BuildPart&) const = default;
};

/// Finished or not, in order.
std::vector<BuildPart> pending_parts(const Path& cache);

/// Such as "0/8 to 2/8, 5/8". A long list is cut short.
std::string name_parts(std::span<const BuildPart> parts);

}  // namespace dlcache

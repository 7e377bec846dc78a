// How a cache differs from what a build of its source would store now.
#pragma once

#include <array>

#include "compiler/options.hpp"
#include "store/cache.hpp"

namespace dlcache {

enum class Drift : std::uint8_t { added, removed, changed, unreadable };

template <>
struct Names<Drift> {
  static constexpr std::array kAll = {"added", "removed", "changed", "unreadable"};
};

struct StaleSample {
  Drift drift = Drift::changed;
  std::string key;
  /// For a changed one: the names of those that differ, and perhaps "splits".
  std::vector<std::string> fields;
  /// For an unreadable one.
  std::string problem;
};

struct Staleness {
  Path source;
  /// The build that brings the cache up to date with `source`.
  std::string command;
  /// Those of "fields", "classes" and "metadata" that differ.
  std::vector<std::string> settings;
  /// By Drift.
  std::array<std::int64_t, Names<Drift>::kAll.size()> counts = {};
  /// The first thousand.
  std::vector<StaleSample> samples;

  [[nodiscard]] bool stale() const { return !settings.empty() || !samples.empty(); }
};

/// With the options that built the cache, which must be sound. `source` replaces the path that it
/// records. Every file is read, but only those whose bytes the ledger does not know are decoded.
/// Nothing is written.
Staleness find_staleness(const Cache& cache, const std::optional<Path>& source, int jobs,
                         Observer& observer);

}  // namespace dlcache

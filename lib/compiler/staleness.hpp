// Finds how a cache differs from what a build of its source would store now.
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

/// A sample in which the cache and its source differ. `drift` says how.
struct StaleSample {
  Drift drift = Drift::changed;
  std::string key;
  /// For a changed sample, this names the fields that differ, and perhaps "splits".
  std::vector<std::string> fields;
  /// For an unreadable sample, this says what is wrong.
  std::string problem;
};

struct Staleness {
  Path source;
  /// This is the command line that brings the cache up to date with `source`.
  std::string command;
  /// This lists those of "fields", "classes" and "metadata" that differ.
  std::vector<std::string> settings;
  /// This counts the stale samples of each Drift. `samples` lists only the first thousand.
  std::array<std::int64_t, Names<Drift>::kAll.size()> counts = {};
  std::vector<StaleSample> samples;

  [[nodiscard]] bool stale() const { return !settings.empty() || !samples.empty(); }
};

/// Compares an undamaged cache with its source, using the options that built it. `source` replaces
/// the recorded path. Every file is read, but only those whose bytes the ledger does not know are
/// decoded. Nothing is written.
Staleness find_staleness(const Cache& cache, const std::optional<Path>& source, int jobs,
                         Observer& observer);

}  // namespace dlcache

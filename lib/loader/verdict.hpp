// Says what holds a loader back, and what to try.
#pragma once

#include <string>

#include "base/json.hpp"
#include "loader/meter.hpp"
#include "loader/resolved_config.hpp"

namespace dlcache {

/// What the advice depends on.
struct LoaderFacts {
  int workers = 1;
  /// This process's share.
  int cores = 1;
  int prefetch = 0;
  bool persistent = true;
  bool maps = false;
  bool mixes = false;
  /// Of the images; unset without any.
  std::optional<Codec> codec;
  /// How to build the cache with zstd if its images are raw, and raw if they are not.
  std::string recode = {};
  /// Whether neighbouring samples are read together.
  bool reads_runs = false;
  bool reads_block_groups = false;
  std::uint64_t stored_bytes = 0;
  std::uint64_t held_bytes = 0;
  std::uint64_t available_bytes = 0;

  static LoaderFacts of(const ResolvedConfig& resolved);
};

struct Verdict {
  /// One of the words that docs/diagnosis.md lists.
  std::string_view bottleneck;
  std::string words;
  /// It will end by itself.
  bool passing = false;
};

Verdict judge(const LoaderStats& stats, const LoaderFacts& facts);

/// Bad enough for a warning.
bool is_starved(const LoaderStats& stats);

/// What `Loader::stats` gives.
Json write_stats(const LoaderStats& stats, const LoaderFacts& facts);

}  // namespace dlcache

// Finds a loader's bottleneck in its statistics, and advises what to try.
#pragma once

#include <string>

#include "base/json.hpp"
#include "loader/meter.hpp"
#include "loader/resolved_config.hpp"

namespace dlcache {

/// The facts about a loader and its machine that the advice depends on.
struct LoaderFacts {
  int workers = 1;
  /// This is the process's share of the machine's cores.
  int cores = 1;
  int prefetch = 0;
  bool persistent = true;
  bool maps = false;
  bool mixes = false;
  /// This is the codec of the images. It is unset if no image is loaded.
  std::optional<Codec> codec;
  /// This is the codec to advise instead, and `recode` says how to rebuild the cache with it.
  Codec other_codec = Codec::packed;
  std::string recode = {};
  /// Whether neighbouring samples are read together.
  bool reads_runs = false;
  bool reads_block_groups = false;
  std::uint64_t stored_bytes = 0;
  std::uint64_t held_bytes = 0;
  std::uint64_t available_bytes = 0;

  static LoaderFacts of(const ResolvedConfig& resolved);
};

/// The diagnosis of a loader's statistics.
struct Verdict {
  /// This is one of the names that docs/guides/idle-gpu.md lists. `words` explains it to the user.
  std::string_view bottleneck;
  std::string words;
  /// Whether the problem will end by itself, as it does while a cache is being read into RAM.
  bool passing = false;
};

Verdict diagnose(const LoaderStats& stats, const LoaderFacts& facts);

/// Returns whether the consumer waited for enough of the time to deserve a warning.
bool is_starved(const LoaderStats& stats);

/// Returns the JSON that `Loader::stats` gives.
Json write_stats(const LoaderStats& stats, const LoaderFacts& facts);

}  // namespace dlcache

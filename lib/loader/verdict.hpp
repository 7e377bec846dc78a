// Says what holds a loader back, and what to try.
#pragma once

#include <string>

#include "base/json.hpp"
#include "loader/meter.hpp"
#include "loader/recipe.hpp"

namespace dlcache {

/// What the advice depends on.
struct Circumstances {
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
  bool reads_windows = false;
  std::uint64_t stored_bytes = 0;
  std::uint64_t held_bytes = 0;
  std::uint64_t available_bytes = 0;

  static Circumstances of(const Recipe& recipe);
};

struct Verdict {
  /// One of the words that docs/diagnosis.md lists.
  std::string_view bottleneck;
  std::string words;
  /// It will end by itself.
  bool passing = false;
};

Verdict judge(const Figures& figures, const Circumstances& circumstances);

/// Bad enough for a warning.
bool is_starved(const Figures& figures);

/// What `Loader::stats` gives.
Json write_stats(const Figures& figures, const Circumstances& circumstances);

}  // namespace dlcache

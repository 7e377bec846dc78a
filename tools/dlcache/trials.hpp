// Runs a loader as fast as it goes, in each cache mode and with several numbers of workers.
#pragma once

#include <functional>
#include <vector>

#include "base/json.hpp"
#include "dlcache/loader.hpp"

namespace dlcache::cli {

struct Trial {
  CacheMode mode = CacheMode::ram;
  int workers = 1;
  /// Samples a second.
  double rate = 0;
  /// As the loader's statistics name it.
  std::string bottleneck;
};

/// Those from RAM with ever more workers, and then one from the disk. `disk` holds nothing and has
/// a batch at least. Each takes about `time` seconds, and `report` is told how many are done of
/// all.
std::vector<Trial> run_trials(const Dataset& disk, const LoaderOptions& options, double time,
                              const std::function<void(std::int64_t, std::int64_t)>& report);

}  // namespace dlcache::cli

// Runs a loader as fast as it goes, in each cache mode and with several numbers of workers.
#pragma once

#include <functional>
#include <vector>

#include "base/json.hpp"
#include "dlcache/loader.hpp"

namespace dlcache::cli {

/// The speed of a loader with one cache mode and one number of workers.
struct Trial {
  CacheMode mode = CacheMode::ram;
  int workers = 1;
  /// This is in samples a second.
  double rate = 0;
  /// This is the name that the loader's statistics give.
  std::string bottleneck;
};

/// Returns the trials from RAM, with more and more workers, and then one from the disk. `disk` must
/// hold nothing in RAM, and have at least one batch. Each trial takes about `time` seconds.
/// `report` is given the number of finished trials and the total.
std::vector<Trial> run_trials(const Dataset& disk, const LoaderOptions& options, double time,
                              const std::function<void(std::int64_t, std::int64_t)>& report);

}  // namespace dlcache::cli

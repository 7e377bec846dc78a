// The statistics of the pixels that `dlcache info --stats` adds to its report.
#pragma once

#include "base/machine.hpp"
#include "command.hpp"

namespace dlcache::cli {

struct StatsOptions {
  std::string split = "train";
  int jobs = usable_cores();
  bool quiet = false;
};

/// Appends a table of the bands of each image field.
void describe_bands(Report& report, const Path& cache, const Manifest& manifest,
                    const StatsOptions& options);

}  // namespace dlcache::cli

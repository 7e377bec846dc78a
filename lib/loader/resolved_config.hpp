// Everything that decides a loader's batches, with every automatic choice made. It is immutable,
// and the jobs that make the batches share it. Changing a loader gives it a new one.
#pragma once

#include "batch/batch_memory.hpp"
#include "dataset/pipeline.hpp"
#include "dlcache/loader.hpp"
#include "loader/options.hpp"
#include "sampling/epoch.hpp"

namespace dlcache {

struct ResolvedConfig {
  /// Takes options that `resolve_options` has filled in. Throws std::invalid_argument if the fields
  /// and the transforms do not suit each other.
  ResolvedConfig(const Dataset& dataset, std::shared_ptr<const Order> its_order,
                 LoaderOptions filled, bool with_map);

  /// The result is valid for as long as this configuration is.
  [[nodiscard]] Epoch epoch(std::int64_t number) const {
    return {*order, options.seed.value_or(0), number};
  }

  /// Returns how many of a batch's samples the workers collate together.
  [[nodiscard]] std::size_t collated_together(std::size_t samples) const {
    return has_map ? 1 : samples;
  }

  /// Returns how to collate the values that a `map` returns under this name. The result has no
  /// dtype yet. A name that the loader does not know is stacked.
  [[nodiscard]] Output mapped_output(const std::string& name) const;

  /// Estimates from the first sample, which must exist. Returns nothing if that cannot be read.
  [[nodiscard]] std::optional<SampleBytes> estimate_sample_bytes() const;

  std::shared_ptr<const DatasetImpl> impl;
  std::shared_ptr<const Order> order;
  /// These have no samplers, which may be large and are in `order`.
  LoaderOptions options;
  /// Whether a Python function changes each sample. The workers then deliver each sample as a batch
  /// of its own, and `Engine::collate` makes the batch of what the function returns.
  bool has_map;
  Pipeline pipeline;
  /// The format of the batches that the user gets, and that of the ones that the workers make. They
  /// differ only with a map.
  BatchFormat format, worker_format;
  /// Whether one epoch's batches differ from another's.
  bool varies;
  bool reads_block_groups = false;
  /// If `options.prefetch_factor` was chosen for the user, this is the memory that it may take.
  std::optional<std::uint64_t> prefetch_budget;
};

}  // namespace dlcache

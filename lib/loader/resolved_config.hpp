// Everything that decides a loader's batches, with every automatic choice made. It is immutable,
// and the jobs that make the batches share it. Changing a loader gives it a new one.
#pragma once

#include "batch/batch_memory.hpp"
#include "dataset/pipeline.hpp"
#include "dlcache/loader.hpp"
#include "loader/options.hpp"
#include "sampling/epoch.hpp"

namespace dlcache {

/// Who puts a batch's samples together. Unless it is the workers, they deliver each sample as a
/// batch of its own.
enum class Collation : std::uint8_t {
  by_workers,
  /// A Python function changes each sample, and `Engine::collate` takes what it returns.
  after_map,
  /// The user's `collate_fn` does.
  by_caller
};

template <>
struct Names<Collation> {
  static constexpr std::array kAll = {"by_workers", "after_map", "by_caller"};
};

struct ResolvedConfig {
  /// Takes options that `resolve_options` has filled in. Throws std::invalid_argument if the fields
  /// and the transforms do not suit each other.
  ResolvedConfig(const Dataset& dataset, std::shared_ptr<const Order> its_order,
                 LoaderOptions filled, Collation its_collation);

  /// The result is valid for as long as this configuration is.
  [[nodiscard]] Epoch epoch(std::int64_t number) const {
    return {*order, options.seed.value_or(0), number};
  }

  /// Returns how many of a batch's samples the workers collate together.
  [[nodiscard]] std::size_t collated_together(std::size_t samples) const {
    return collation == Collation::by_workers ? samples : 1;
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
  Collation collation;
  Pipeline pipeline;
  /// The format of the batches that the user gets, and that of the ones that the workers make. They
  /// differ only if the workers do not collate.
  BatchFormat format, worker_format;
  /// Whether one epoch's batches differ from another's.
  bool varies;
  bool reads_block_groups = false;
  /// If `options.prefetch_factor` was chosen for the user, this is the memory that it may take.
  std::optional<std::uint64_t> prefetch_budget;
};

}  // namespace dlcache

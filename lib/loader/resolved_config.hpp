// Everything that decides a loader's batches. Immutable, and shared with the jobs that make them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "augment/pipeline.hpp"
#include "dlcache/loader.hpp"
#include "loader/options.hpp"
#include "loader/placement.hpp"
#include "sampling/epoch.hpp"
#include "store/dataset_impl.hpp"

namespace dlcache {

struct ResolvedConfig {
  /// Takes settled options. Throws std::invalid_argument if the fields and transforms do not suit.
  ResolvedConfig(const Dataset& dataset, std::shared_ptr<const Order> its_order,
                 LoaderOptions filled, bool keep_apart);

  /// It lasts as long as the configuration.
  [[nodiscard]] Epoch epoch(std::int64_t number) const {
    return {*order, options.seed.value_or(0), number};
  }

  /// The name of the offsets or counts that come with a field whose first axis is ragged, or "".
  [[nodiscard]] std::string companion_of(const Output& output) const;

  /// Null unless the options ask for pinned memory and some is to be had.
  [[nodiscard]] std::shared_ptr<std::byte> pinned(std::size_t bytes) const {
    return options.pin_memory && !apart ? options.allocate_pinned(bytes) : nullptr;
  }

  /// Judged from the first, which must exist, unless that cannot be read.
  [[nodiscard]] std::optional<SampleBytes> estimate_sample_bytes() const;

  std::shared_ptr<const DatasetImpl> impl;
  std::shared_ptr<const Order> order;
  /// Without the samplers, which may be large and are in the order.
  LoaderOptions options;
  /// Each sample is a channels-last batch of its own on the host, for the caller to change and
  /// collate.
  bool apart;
  Pipeline pipeline;
  Placement placement;
  /// Whether one epoch's batches differ from another's.
  bool varies;
  bool reads_block_groups = false;
  /// Set if `options.prefetch_factor` was chosen for the user: the bytes that it is to stay within.
  std::optional<std::uint64_t> prefetch_budget;
};

}  // namespace dlcache

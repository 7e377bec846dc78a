// A loader's options: their limits, and their JSON form.
#pragma once

#include "base/json.hpp"
#include "dlcache/loader.hpp"
#include "sampling/order.hpp"

namespace dlcache {

inline constexpr int kMaxPrefetched = 1024;

template <>
struct Names<MemoryFormat> {
  static constexpr std::array kAll = {"contiguous", "channels_last"};
};

Sampler read_sampler(const Json& json);

/// Moves the samplers out of the options.
OrderOptions take_order(LoaderOptions& options);

/// Refuses wrong values, and makes every choice that does not depend on a batch's size.
void resolve_options(LoaderOptions& options, const Dataset& dataset);

/// How many plans a worker takes at once, if drawing each touches this many bytes.
std::size_t plans_per_task(std::size_t bytes_each);

/// A sample's bytes in its batch, and those that drawing it reads.
struct SampleBytes {
  std::size_t written = 0;
  std::size_t read = 0;
};

/// The bytes that prefetched batches may take, where the user has not said how many to keep.
std::uint64_t prefetch_budget();

/// How many batches of this many bytes fit a budget. It is at least 2, even if they do not fit.
int affordable_batches(std::uint64_t budget, std::uint64_t batch_bytes);

/// Enough batches to occupy the workers and absorb a stall, as far as the budget allows. Where the
/// data is `streamed`, what a batch reads takes memory too.
int choose_prefetch(int workers, std::int64_t batch_size, std::optional<SampleBytes> sample,
                    bool streamed, std::uint64_t budget);

Json write_config(LoaderOptions options, const Dataset& dataset);

/// Everything in a configuration but its dataset, and what only Python uses.
LoaderOptions read_options(const Json& config);

/// Opens the dataset that a configuration names.
Dataset read_dataset(const Json& config);

/// Through the view that a configuration names, if it names one.
Dataset with_view(const Dataset& dataset, const Json& config);

}  // namespace dlcache

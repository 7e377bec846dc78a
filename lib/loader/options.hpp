// Checks a loader's options, chooses their defaults, and converts them to and from JSON.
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

/// Throws std::invalid_argument for a wrong value. Fills in all defaults but the prefetch depth.
void resolve_options(LoaderOptions& options, const Dataset& dataset);

/// Returns how many plans a worker takes at once, if rendering each touches this many bytes.
std::size_t plans_per_task(std::size_t bytes_each);

/// The bytes that rendering one sample writes to its batch, and the bytes that it reads.
struct SampleBytes {
  std::size_t written = 0;
  std::size_t read = 0;
};

/// Returns the bytes that prefetched batches may take, if the user has not set `prefetch_factor`.
std::uint64_t prefetch_budget();

/// Returns how many batches of this size fit the budget, but at least 2, even if they do not fit.
int affordable_batches(std::uint64_t budget, std::uint64_t batch_bytes);

/// Returns a prefetch depth that keeps the workers busy and absorbs a stall, as far as the budget
/// allows. If the data is `streamed` from storage, the bytes that a batch reads take memory too.
int choose_prefetch(int workers, std::int64_t batch_size, std::optional<SampleBytes> sample,
                    bool streamed, std::uint64_t budget);

Json write_config(LoaderOptions options, const Dataset& dataset);

/// Reads all of a configuration except its dataset and the entries that only Python uses.
LoaderOptions read_options(const Json& config);

/// Opens the dataset that a configuration names.
Dataset read_dataset(const Json& config);

/// Applies the view that a configuration names to the dataset, if it names one.
Dataset with_view(const Dataset& dataset, const Json& config);

}  // namespace dlcache

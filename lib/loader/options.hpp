// A loader's options: their limits, and their JSON form.
#pragma once

#include "base/json.hpp"
#include "dlcache/loader.hpp"
#include "sampling/order.hpp"

namespace dlcache {

template <>
struct Names<MemoryFormat> {
  static constexpr std::array kAll = {"contiguous", "channels_last"};
};

Sampler read_sampler(const Json& json);

/// Moves the samplers out of the options.
OrderOptions take_order(LoaderOptions& options);

/// Refuses wrong values, and makes every choice that does not depend on a batch's size.
void settle_options(LoaderOptions& options, const Dataset& dataset);

/// Enough batches to occupy the workers and absorb a stall, as far as a byte budget allows.
int choose_prefetch(const LoaderOptions& options, std::int64_t batch_size,
                    std::size_t sample_bytes);

Json write_config(LoaderOptions options, const Dataset& dataset);

/// Everything in a configuration but its dataset, and what only Python uses.
LoaderOptions read_options(const Json& config);

/// Opens the dataset that a configuration names.
Dataset read_dataset(const Json& config);

/// Through the view that a configuration names, if it names one.
Dataset with_view(const Dataset& dataset, const Json& config);

}  // namespace dlcache

#include "sampling/repeated_augmentation.hpp"

#include <algorithm>
#include <cmath>

#include "base/arrays.hpp"
#include "base/errors.hpp"

namespace dlcache {

std::int64_t checked_epoch_size(const samplers::RepeatedAugmentation& options,
                                std::int64_t samples) {
  constexpr double kMaxRepeats = 65536;
  if (std::isnan(options.repeats) || options.repeats < 1 || options.repeats > kMaxRepeats) {
    reject("RepeatedAugmentation's repeats must be from 1 to {}, not {}", kMaxRepeats,
           options.repeats);
  }
  if (!options.count) {
    return samples;
  }
  check_range(*options.count, 1, kMaxBytes, "RepeatedAugmentation's count");
  if (const double all = std::ceil(options.repeats * static_cast<double>(samples));
      static_cast<double>(*options.count) > all) {
    reject("RepeatedAugmentation's count is {}, but with repeats={} and {}, it can be at most {}",
           *options.count, options.repeats, counted(samples, "sample"), all);
  }
  return *options.count;
}

RepeatedOrder::RepeatedOrder(std::int64_t samples, const samplers::RepeatedAugmentation& options,
                             std::int64_t global_batch, Random random)
    : samples_(samples),
      positions_(options.count.value_or(samples)),
      global_batch_(global_batch),
      repeats_(options.repeats),
      shuffle_(samples, random) {}

std::int64_t RepeatedOrder::place_of(std::int64_t position) const {
  const std::int64_t first = position - (position % global_batch_);
  const std::int64_t size = std::min(global_batch_, positions_ - first);
  // The batch's places are written into a table row by row, and read out column by column. The
  // first `longer` columns have one row more than the rest.
  const auto columns = static_cast<std::int64_t>(std::ceil(repeats_));
  const std::int64_t rows = size / columns;
  const std::int64_t longer = size % columns;
  const auto start_of = [&](std::int64_t column) {
    return (column * rows) + std::min(column, longer);
  };
  // Reading begins with the column of first repeats, and wraps around. A sample's repeats are then
  // at least `rows` positions apart, even if the batch begins in the middle of another's.
  const std::int64_t cell = (position - first + start_of(round_up(first, columns) - first)) % size;
  const std::int64_t column = cell < start_of(longer) ? cell / (rows + 1) : (cell - longer) / rows;
  return first + ((cell - start_of(column)) * columns) + column;
}

std::int64_t RepeatedOrder::index(std::int64_t position) const {
  // This is the exact floor of place / repeats. A rounded quotient could reach the next integer.
  const auto place = static_cast<double>(place_of(position));
  const std::int64_t number = std::llround((place - std::fmod(place, repeats_)) / repeats_);
  return shuffle_(std::min(number, samples_ - 1));
}

}  // namespace dlcache

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dataset/dataset_impl.hpp"
#include "dataset/joined_cache.hpp"
#include "sampling/permutation.hpp"

namespace dlcache {
namespace {

/// A blend keeps 8 bytes for each of its samples.
constexpr double kMaxBlended = 1e9;

bool has_no_options(const ConcatOptions& options) {
  return !options.weights && !options.fields && !options.classes && !options.renumber;
}

/// Makes (a + b) + c the same dataset as a + (b + c), and keeps a long sum from nesting.
std::vector<Dataset> flatten_sums(const std::vector<Dataset>& datasets) {
  std::vector<Dataset> flat;
  for (const Dataset& dataset : datasets) {
    const DatasetImpl& impl = *DatasetImpl::of(dataset);
    if (const auto& sum = impl.concatenation;
        sum && !impl.is_subset && has_no_options(sum->options)) {
      flat.insert(flat.end(), sum->datasets.begin(), sum->datasets.end());
    } else {
      flat.push_back(dataset);
    }
  }
  return flat;
}

/// Returns the least numbers of samples that are in proportion to the weights and leave none out.
std::vector<std::int64_t> blended_sizes(const std::vector<Dataset>& datasets,
                                        const std::vector<double>& weights) {
  if (weights.size() != datasets.size()) {
    reject("weights has {} for {}. Pass one weight for each dataset",
           counted(weights.size(), "entry", "entries"), counted(datasets.size(), "dataset"));
  }
  double scale = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (!std::isfinite(weights[i]) || weights[i] < 0) {
      reject("weight {} is {}, but weights must be finite and not negative", i, weights[i]);
    }
    if (weights[i] > 0 && datasets[i].size() == 0) {
      reject("datasets[{}] is empty, so its weight must be 0", i);
    }
    if (weights[i] > 0) {
      scale = std::max(scale, static_cast<double>(datasets[i].size()) / weights[i]);
    }
  }
  const double total = scale * std::accumulate(weights.begin(), weights.end(), 0.0);
  if (total == 0) {
    reject("at least one weight must be above 0");
  }
  if (total > kMaxBlended) {
    reject(
        "with these weights, the result would need {:.3g} samples to include every sample once, "
        "which is above the limit of {:.0e}. Remove the weights, and use samplers.Weighted instead",
        total, kMaxBlended);
  }
  std::vector<std::int64_t> sizes;
  sizes.reserve(weights.size());
  for (const double weight : weights) {
    sizes.push_back(std::llround(scale * weight));
  }
  return sizes;
}

/// Returns `size` rows: whole passes over the rows, and then a fixed random part of another. Which
/// rows those are must stay the same in all releases.
Rows repeat_rows(const Rows& rows, std::int64_t size) {
  if (size == 0 || size == rows.size()) {
    return size == 0 ? Rows() : rows;
  }
  const std::int64_t in_passes = size - (size % rows.size());
  const Permutation shuffle(rows.size(), Random{});
  std::vector<std::int64_t> numbers(static_cast<std::size_t>(size));
  for (std::int64_t at = 0; std::int64_t& index : numbers) {
    index = at < in_passes ? at % rows.size() : shuffle(at - in_passes);
    ++at;
  }
  std::sort(numbers.begin() + in_passes, numbers.end());
  for (std::int64_t& number : numbers) {
    number = rows[number];
  }
  return Rows::of_list(std::move(numbers));
}

Rows concatenate_rows(const Concatenation& parts) {
  const auto& weights = parts.options.weights;
  const auto sizes =
      weights ? blended_sizes(parts.datasets, *weights) : std::vector<std::int64_t>();
  std::vector<Rows::Shifted> pieces;
  for (std::int64_t offset = 0; const Dataset& dataset : parts.datasets) {
    const DatasetImpl& impl = *DatasetImpl::of(dataset);
    pieces.push_back({weights ? repeat_rows(impl.rows, sizes[pieces.size()]) : impl.rows, offset});
    offset += impl.mapping ? impl.mapping->size : impl.cache->manifest().samples();
  }
  return Rows::of_pieces(pieces);
}

/// Finds one dataset for each open cache. Its subsets and views hold the same files as it does.
void find_holders(const DatasetImpl& impl, std::map<const Cache*, const DatasetImpl*>& holders) {
  if (const auto& parts = impl.stored().concatenation) {
    for (const Dataset& dataset : parts->datasets) {
      find_holders(*DatasetImpl::of(dataset), holders);
    }
  } else {
    holders.emplace(impl.cache.get(), &impl);
  }
}

void add_up_memory(DatasetImpl& joined) {
  std::map<const Cache*, const DatasetImpl*> holders;
  find_holders(joined, holders);
  joined.options = {.split = std::nullopt, .cache = CacheMode::ram};
  std::uint64_t held = 0;
  for (const auto& [cache, holder] : holders) {
    joined.stored_bytes += holder->stored_bytes;
    held += holder->options.ram_budget.value_or(holder->stored_bytes);
    joined.options.verify &= holder->options.verify;
    if (holder->options.cache == CacheMode::disk) {
      joined.options.cache = CacheMode::disk;
    }
  }
  if (joined.options.cache == CacheMode::disk) {
    joined.options.ram_budget = held;
  }
}

}  // namespace

void walk(JsonMembers& members, ConcatOptions& options) {
  members("weights", options.weights);
  members("fields", options.fields);
  members("classes", options.classes);
  members("renumber", options.renumber);
}

Dataset concat(const std::vector<Dataset>& datasets, const ConcatOptions& options) {
  if (datasets.empty()) {
    reject("concat needs at least one dataset");
  }
  const auto parts = std::make_shared<const Concatenation>(
      Concatenation{has_no_options(options) ? flatten_sums(datasets) : datasets, options});
  const bool of_views = DatasetImpl::of(datasets[0])->mapping != nullptr;
  auto joined = std::make_shared<DatasetImpl>();
  std::vector<std::shared_ptr<const Cache>> caches;
  Json contents = Json::array({options.weights ? Json(*options.weights) : Json()});
  joined->is_blended = options.weights.has_value();
  for (const Dataset& dataset : parts->datasets) {
    const DatasetImpl& impl = *DatasetImpl::of(dataset);
    if ((impl.mapping != nullptr) != of_views) {
      reject(
          "only one of datasets[0] and datasets[{}] is a view. Make both of them views, or "
          "concatenate the datasets first and make a view of the result",
          caches.size());
    }
    caches.push_back(impl.cache);
    contents.push_back(impl.full_identity());
    joined->is_blended |= impl.is_blended;
  }
  if (of_views) {
    joined->mapping = join_view_mappings(parts->datasets, options);
  }
  joined->cache = of_views ? joined->stored().cache : join_caches(caches, options);
  joined->rows = concatenate_rows(*parts);
  joined->identity = "concatenation " + digest(bytes_of(dump_json(contents)));
  joined->concatenation = parts;
  add_up_memory(*joined);
  return DatasetImpl::as_dataset(std::move(joined));
}

}  // namespace dlcache

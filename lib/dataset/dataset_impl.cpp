#include "dataset/dataset_impl.hpp"

#include <ranges>

#include "store/residency.hpp"

namespace dlcache {

void walk(JsonMembers& members, DatasetOptions& options) {
  members("split", options.split);
  members("cache", options.cache);
  members("ram_budget", options.ram_budget);
  members("verify", options.verify);
}

Dataset DatasetImpl::open(const Path& path, std::string manifest_text, DatasetOptions options,
                          std::optional<std::int64_t> first) {
  auto impl = std::make_shared<DatasetImpl>();
  const auto cache = std::make_shared<Cache>(path, std::move(manifest_text), options.verify);
  cache->check_files();
  const Manifest& manifest = cache->manifest();
  if (!options.split) {
    impl->rows = Rows::of_ranges({{0, manifest.samples()}});
  } else if (const auto split = manifest.splits.find(*options.split);
             split != manifest.splits.end()) {
    impl->rows = Rows::of_split(cache->path(), split->second, manifest.samples());
  } else {
    reject("{} has no split {}; its splits are {}", quote(path.native()), quote(*options.split),
           quote_all(std::views::keys(manifest.splits)));
  }
  impl->stored_bytes =
      apply_cache_mode(cache, impl->rows.first(first.value_or(impl->rows.size())), options);
  impl->identity = options.split ? "split " + *options.split : "all";
  impl->cache = cache;
  impl->options = std::move(options);
  return Dataset(std::move(impl));
}

Dataset DatasetImpl::with_rows(std::vector<std::int64_t> numbers) const {
  auto subset = std::make_shared<DatasetImpl>(*this);
  subset->identity =
      "subset " + digest(std::as_bytes(std::span(numbers))) +
      (mapping ? " of " + stored().identity + " through " + mapping->description : "");
  subset->rows = Rows::of_list(std::move(numbers));
  subset->is_subset = true;
  return Dataset(std::move(subset));
}

std::int64_t DatasetImpl::number(std::int64_t index) const {
  if (index < 0 || index >= rows.size()) {
    throw std::out_of_range(
        fmt::format("index {} is out of range for a dataset of {} samples", index, rows.size()));
  }
  return rows[index];
}

double DatasetImpl::bytes_per_sample() const {
  const auto bytes = static_cast<double>(cache->manifest().bytes());
  const double shared =
      mapping ? static_cast<double>(stored().rows.size()) / static_cast<double>(mapping->size) : 1;
  return shared * bytes / static_cast<double>(cache->manifest().samples());
}

Record DatasetImpl::find(std::int64_t index) const {
  return mapping ? stored().find(
                       mapping->locate(number(index), 0, location_stream(fixed_draws(index))).row)
                 : cache->find(number(index));
}

}  // namespace dlcache

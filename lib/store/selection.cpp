#include "store/selection.hpp"

#include <ranges>

#include "store/residency.hpp"

namespace dlcache {

void walk(Members& members, DatasetOptions& options) {
  members("split", options.split);
  members("cache", options.cache);
  members("ram_budget", options.ram_budget);
  members("verify", options.verify);
}

Dataset Selection::open(const Path& path, std::string manifest_text, DatasetOptions options,
                        std::optional<std::int64_t> first) {
  auto selection = std::make_shared<Selection>();
  const auto cache = std::make_shared<Cache>(path, std::move(manifest_text), options.verify);
  cache->check_files();
  const Manifest& manifest = cache->manifest();
  if (!options.split) {
    selection->rows = Rows::of_ranges({{0, manifest.samples()}});
  } else if (const auto split = manifest.splits.find(*options.split);
             split != manifest.splits.end()) {
    selection->rows = Rows::of_split(cache->path(), split->second, manifest.samples());
  } else {
    reject("{} has no split {}; its splits are {}", quote(path.native()), quote(*options.split),
           quote_all(std::views::keys(manifest.splits)));
  }
  selection->stored_bytes = apply_cache_mode(
      cache, selection->rows.first(first.value_or(selection->rows.size())), options);
  selection->identity = options.split ? "split " + *options.split : "all";
  selection->cache = cache;
  selection->options = std::move(options);
  return Dataset(std::move(selection));
}

Dataset Selection::with_rows(std::vector<std::int64_t> numbers) const {
  auto subset = std::make_shared<Selection>(*this);
  subset->identity = "subset " + digest(std::as_bytes(std::span(numbers))) +
                     (lens ? " of " + stored().identity + " through " + lens->description : "");
  subset->rows = Rows::of_list(std::move(numbers));
  subset->is_subset = true;
  return Dataset(std::move(subset));
}

std::int64_t Selection::number(std::int64_t index) const {
  if (index < 0 || index >= rows.size()) {
    throw std::out_of_range(
        fmt::format("index {} is out of range for a dataset of {} samples", index, rows.size()));
  }
  return rows[index];
}

double Selection::bytes_per_sample() const {
  const auto bytes = static_cast<double>(cache->manifest().bytes());
  const double shared =
      lens ? static_cast<double>(stored().rows.size()) / static_cast<double>(lens->size) : 1;
  return shared * bytes / static_cast<double>(cache->manifest().samples());
}

Record Selection::find(std::int64_t index) const {
  const std::int64_t own = number(index);
  return lens ? stored().find(
                    lens->place(own, 0, placing(Random{static_cast<std::uint64_t>(own)})).row)
              : cache->find(own);
}

std::string Selection::describe(std::int64_t index, std::optional<std::int64_t> row) const {
  std::string key;
  try {
    key = cache->key(row ? stored().find(*row) : find(index));
  } catch (const Error&) {
    key.clear();  // The damage being reported may have reached the keys too.
  }
  return fmt::format("sample {}{}", index, key.empty() ? "" : " (" + quote(key) + ")");
}

}  // namespace dlcache

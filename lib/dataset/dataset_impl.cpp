#include "dataset/dataset_impl.hpp"

#include <ranges>

#include "store/residency.hpp"

namespace dlcache {
namespace {

/// Returns `split` and `more_splits` as one list.
std::vector<std::string> list_splits(const DatasetOptions& options) {
  std::vector<std::string> names = options.more_splits;
  if (options.split) {
    names.insert(names.begin(), *options.split);
  } else if (!names.empty()) {
    reject("more_splits can be set only if split is set too");
  }
  return names;
}

/// In JSON, "split" is null, a name, or a list of names.
void walk_splits(JsonMembers& members, DatasetOptions& options) {
  std::vector<std::string> names = list_splits(options);
  Json json = names.size() == 1 ? Json(names[0]) : Json(names);
  json = names.empty() ? Json() : json;
  members("split", json);
  read_json(json, "split", names);
  if (names.empty() && !json.is_null()) {
    reject("split is an empty list. Name at least one split, or pass None for all samples");
  }
  options.split = names.empty() ? std::nullopt : std::optional(names[0]);
  options.more_splits.assign(names.begin() + (names.empty() ? 0 : 1), names.end());
}

}  // namespace

void walk(JsonMembers& members, DatasetOptions& options) {
  walk_splits(members, options);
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
  const std::vector<std::string> names = list_splits(options);
  std::vector<Rows> splits;
  std::vector<Rows::Shifted> pieces;
  for (const std::string& name : names) {
    const auto split = manifest.splits.find(name);
    if (split == manifest.splits.end()) {
      reject("{} has no split {}. Its splits are {}", quote(path.native()), quote(name),
             quote_all(std::views::keys(manifest.splits)));
    }
    splits.push_back(Rows::of_split(cache->path(), split->second, manifest.samples()));
    pieces.push_back({splits.back()});
  }
  if (names.empty()) {
    splits.push_back(Rows::of_ranges({{0, manifest.samples()}}));
  }
  impl->rows = splits.size() == 1 ? splits[0] : Rows::of_pieces(pieces);
  splits[0] = splits[0].first(first.value_or(splits[0].size()));
  impl->stored_bytes = apply_cache_mode(cache, splits, options);
  impl->identity = options.split ? "split " + *options.split : "all";
  if (splits.size() > 1) {
    impl->identity = "splits " + dump_json(names);
  }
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
    throw std::out_of_range(fmt::format("index {} is out of range for a dataset of {}", index,
                                        counted(rows.size(), "sample")));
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

#include "dataset/dataset_config.hpp"

#include "dataset/dataset_impl.hpp"
#include "dataset/views.hpp"

namespace dlcache {
namespace {

/// It has either `datasets` and their ConcatOptions, or a `path` and its DatasetOptions.
struct DatasetConfig {
  bool is_concatenation = false;
  std::vector<Json> datasets = {};
  ConcatOptions concat_options = {};
  std::string path = {};
  DatasetOptions options = {};
  /// For the record: a configuration still serves after the cache is rebuilt.
  std::string id = {};
  bool subset = false;
  Json view = {};
};

void walk(JsonMembers& members, DatasetConfig& dataset) {
  if (dataset.is_concatenation) {
    members("datasets", dataset.datasets);
    dlcache::walk(members, dataset.concat_options);
  } else {
    members.required("path", dataset.path);
    dlcache::walk(members, dataset.options);
  }
  members("id", dataset.id);
  members("subset", dataset.subset);
  members("view", dataset.view);
}

}  // namespace

Json dataset_to_json(const Dataset& dataset) {
  const DatasetImpl& impl = *DatasetImpl::of(dataset);
  // The views that are concatenated are described one by one.
  const DatasetImpl& source = impl.concatenation ? impl : impl.stored();
  DatasetConfig config{.is_concatenation = source.concatenation != nullptr,
                       .path = impl.cache->path(),
                       .options = impl.options,
                       .id = impl.cache->manifest().id,
                       .subset = impl.is_subset || source.is_subset};
  if (impl.mapping && !impl.concatenation) {
    config.view = parse_json(impl.mapping->description, "the view");
  }
  if (source.concatenation) {
    config.concat_options = source.concatenation->options;
    for (const Dataset& part : source.concatenation->datasets) {
      config.subset |= config.datasets.emplace_back(dataset_to_json(part)).at("subset").get<bool>();
    }
  }
  JsonMembers members;
  walk(members, config);
  return members.written();
}

Dataset dataset_from_json(const Json& json) {
  JsonMembers members(json, "the configuration's dataset");
  DatasetConfig config{.is_concatenation = json.contains("datasets")};
  walk(members, config);
  members.refuse_unknown();
  if (config.subset) {
    reject(
        "the configuration was saved from a subset, and does not record which samples the subset "
        "has. Pass the dataset as well");
  }
  std::vector<Dataset> parts;
  parts.reserve(config.datasets.size());
  for (const Json& part : config.datasets) {
    parts.push_back(dataset_from_json(part));
  }
  const Dataset stored = config.is_concatenation ? concat(parts, config.concat_options)
                                                 : Dataset(config.path, config.options);
  return config.view.is_null() ? stored : make_view(stored, view_from_json(config.view));
}

}  // namespace dlcache

#include "loader/options.hpp"

#include <random>

#include "base/arrays.hpp"
#include "base/machine.hpp"
#include "dataset/dataset_config.hpp"
#include "dataset/views.hpp"
#include "transforms/catalog.hpp"

namespace dlcache {
namespace {

constexpr int kMaxWorkers = 1024;

void walk(JsonMembers& members, samplers::Weighted& weighted) {
  members.required("weights", weighted.weights);
  members("count", weighted.count);
}

void walk(JsonMembers& members, samplers::BlockShuffle& blocks) {
  members("block", blocks.block);
  members("mix", blocks.mix);
}

void walk(JsonMembers& members, samplers::RepeatedAugmentation& repeated) {
  members("repeats", repeated.repeats);
  members("count", repeated.count);
}

void walk(JsonMembers& members, samplers::GroupByAspect& grouped) {
  members("k", grouped.k);
  members("field", grouped.field);
}

/// Returns each sampler's name, with its default options.
std::array<std::pair<std::string, Sampler>, std::variant_size_v<Sampler> - 1> named_samplers() {
  return {{{"Weighted", samplers::Weighted()},
           {"BlockShuffle", samplers::BlockShuffle()},
           {"RepeatedAugmentation", samplers::RepeatedAugmentation()},
           {"GroupByAspect", samplers::GroupByAspect()}}};
}

/// A list of indices has no members.
void walk_sampler_members(JsonMembers& members, Sampler& sampler) {
  std::visit(
      [&]<typename Own>(Own& own) {
        if constexpr (!std::is_same_v<Own, std::vector<std::int64_t>>) {
          walk(members, own);
        }
      },
      sampler);
}

Json write_sampler(Sampler& sampler) {
  for (auto& [name, defaults] : named_samplers()) {
    if (defaults.index() == sampler.index()) {
      JsonMembers members;
      members("name", name);
      walk_sampler_members(members, sampler);
      return members.written();
    }
  }
  return std::get<std::vector<std::int64_t>>(sampler);
}

void walk_sampler(JsonMembers& members, std::optional<Sampler>& sampler) {
  Json json = sampler ? write_sampler(*sampler) : Json();
  members("sampler", json);
  if (members.reading() && !json.is_null()) {
    sampler = read_sampler(json);
  }
}

Device read_device(const Json& json) {
  if (!json.is_object()) {
    std::string device;
    read_json(json, "device", device);
    return device;
  }
  std::map<std::string, std::string> devices;
  for (const auto& member : json.items()) {
    read_json(member.value(), "device", devices[member.key()]);
  }
  return devices;
}

void walk(JsonMembers& members, LoaderOptions& options, Json& dataset) {
  members("dataset", dataset);
  members("batch_size", options.batch_size);
  members("shuffle", options.shuffle);
  members("drop_last", options.drop_last);
  members("batch_sampler", options.batch_sampler);
  walk_sampler(members, options.sampler);
  members("rank", options.rank);
  members("world_size", options.world_size);
  members("seed", options.seed);
  walk_transforms(members, options.transforms);
  members("fields", options.fields);
  members("matrix", options.matrix);
  members("memory_format", options.memory_format);
  members("num_workers", options.num_workers);
  members("prefetch_factor", options.prefetch_factor);
  members("persistent_workers", options.persistent_workers);
  Json device = std::visit([](const auto& value) { return Json(value); }, options.device);
  members("device", device);
  options.device = read_device(device);
  members("pin_memory", options.pin_memory);
}

}  // namespace

Sampler read_sampler(const Json& json) {
  if (json.is_array()) {
    std::vector<std::int64_t> indices;
    read_json(json, "an index in sampler", indices);
    return indices;
  }
  JsonMembers members(json, "sampler");
  std::string name;
  members.required("name", name);
  std::vector<std::string> names;
  for (auto& [known, sampler] : named_samplers()) {
    if (known == name) {
      walk_sampler_members(members, sampler);
      members.refuse_unknown();
      return std::move(sampler);
    }
    names.push_back(known);
  }
  reject("there is no sampler named {}. The samplers are {}", quote(name), quote_all(names));
}

OrderOptions take_order(LoaderOptions& options) {
  return {options.batch_size,
          options.shuffle,
          options.drop_last,
          std::exchange(options.batch_sampler, std::nullopt),
          std::exchange(options.sampler, std::nullopt),
          options.rank,
          options.world_size};
}

void resolve_options(LoaderOptions& options, const Dataset& dataset) {
  check_range(options.num_workers.value_or(0), 0, kMaxWorkers, "num_workers");
  check_range(options.prefetch_factor.value_or(1), 1, kMaxPrefetched, "prefetch_factor");
  if (options.num_workers == 0 && options.prefetch_factor) {
    reject("prefetch_factor can be set only if num_workers is above 0");
  }
  if (options.pin_memory && !options.allocate_pinned) {
    reject(
        "pin_memory needs an allocate_pinned function. Set one, or use dlcache's DataLoader for "
        "torch, which provides it");
  }
  if (!options.num_workers) {
    options.num_workers = std::min(cores_for_this_rank(), kMaxWorkers);
  }
  if (!options.seed) {
    options.seed = options.world_size > 1 ? 0 : std::random_device()();
  }
  if (!options.fields) {
    auto& names = options.fields.emplace();
    for (const Field& field : dataset.fields()) {
      names.push_back(field.name);
    }
  }
}

std::size_t plans_per_task(std::size_t bytes_each) {
  // About 200 µs: long beside taking the pool's lock, and short beside a batch.
  constexpr std::size_t kTaskBytes = std::size_t{2} << 20U;
  return std::max<std::size_t>(kTaskBytes / (bytes_each + 1), 1);
}

std::uint64_t prefetch_budget() {
  return std::min(std::uint64_t{1} << 30U, available_memory() / 8);
}

int affordable_batches(std::uint64_t budget, std::uint64_t batch_bytes) {
  return static_cast<int>(std::clamp<std::uint64_t>(budget / (batch_bytes + 1), 2, kMaxPrefetched));
}

int choose_prefetch(int workers, std::int64_t batch_size, std::optional<SampleBytes> sample,
                    bool streamed, std::uint64_t budget) {
  constexpr std::int64_t kUsual = 4;
  if (!sample) {
    return kUsual;
  }
  const std::size_t held = sample->written + (streamed ? sample->read : 0);
  const auto affordable = affordable_batches(budget / static_cast<std::uint64_t>(batch_size), held);
  // A batch is rendered for only about a third of its time in the making. The rest goes to
  // planning, to its slowest task, and to waiting for its turn.
  const auto per_task = static_cast<std::int64_t>(plans_per_task(sample->written + sample->read));
  const std::int64_t busy = divide_up(std::int64_t{3} * workers, divide_up(batch_size, per_task));
  return static_cast<int>(std::min<std::int64_t>(std::max(busy, kUsual), affordable));
}

Json write_config(LoaderOptions options, const Dataset& dataset) {
  Json described = dataset_to_json(dataset);
  JsonMembers members;
  walk(members, options, described);
  return members.written();
}

LoaderOptions read_options(const Json& config) {
  LoaderOptions options;
  Json dataset;
  JsonMembers members(config, "the configuration");
  walk(members, options, dataset);
  bool distributed = false;
  members("distributed", distributed);
  // These record how batches reached a GPU. Each machine makes that choice again.
  std::optional<std::string> record;
  members("upload", record);
  members("upload_reason", record);
  members.refuse_unknown();
  return options;
}

Dataset read_dataset(const Json& config) {
  Json described;
  JsonMembers(config, "the configuration").required("dataset", described);
  return dataset_from_json(described);
}

Dataset with_view(const Dataset& dataset, const Json& config) {
  const Json view = config.value(Json::json_pointer("/dataset/view"), Json());
  return view.is_null() ? dataset : make_view(dataset, view_from_json(view));
}

}  // namespace dlcache

#include <algorithm>
#include <cmath>

#include "arguments.hpp"
#include "base/machine.hpp"
#include "command.hpp"
#include "config_file.hpp"
#include "loader/options.hpp"
#include "packed_size.hpp"
#include "progress.hpp"
#include "storage_probe.hpp"
#include "store/advice.hpp"
#include "store/residency.hpp"
#include "trials.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kBenchDescription =
    "Measure the loader on this machine, and recommend its settings.\n\n"
    "The command reports the usable cores, the available memory and the read speed of the storage. "
    "It runs the loader from RAM with several numbers of workers, and once from disk. It then "
    "recommends settings and predicts how long an epoch will take with them.\n\n"
    "Run it on the node that will train, with the same cores as the training job. It does not use "
    "a GPU, and it does not run a `map` function.";

constexpr const char* kBenchFooter = R"(Examples:
  dlcache bench photos.dlcache
  dlcache bench photos.dlcache --config loader.json --step-ms 120)";

constexpr std::int64_t kUsualBatch = 64;
constexpr std::int64_t kLongRead = std::int64_t{4} << 20;
/// Workers are recommended for this much more than the step needs, since their speed varies.
constexpr double kMargin = 1.5;

struct BenchArguments {
  std::string cache;
  std::optional<std::string> config;
  std::optional<std::string> split;
  std::optional<double> step_ms;
  double seconds = 2;
  bool quiet = false;
};

LoaderOptions choose_options(Json config, const Dataset& dataset, Progress& progress) {
  if (config.empty()) {
    LoaderOptions usual{.batch_size = kUsualBatch, .shuffle = true};
    if (std::ranges::count(dataset.fields(), Kind::image, &Field::kind) > 0) {
      usual.transforms = {transforms::RandomResizedCrop{{224}}};
    }
    progress.notice(
        fmt::format("no --config was passed, so the trials use shuffled batches of {}{}",
                    kUsualBatch, usual.transforms.empty() ? "" : " with RandomResizedCrop(224)"));
    return usual;
  }
  for (const char* key : {"map", "collate_fn"}) {
    if (config.contains(key)) {
      progress.notice(fmt::format(
          "the configuration's {} function is not run, so add its time to --step-ms", key));
    }
  }
  if (config.value("device", Json("cpu")) != "cpu") {
    progress.notice(
        "the trials cast and normalise on the CPU. In training, the GPU would do that work");
  }
  if (!config.value(Json::json_pointer("/dataset/ram_budget"), Json()).is_null() ||
      config.value(Json::json_pointer("/dataset/cache"), Json()) == "disk") {
    progress.notice(
        "the prediction is for the recommended settings, and not for the configuration's cache "
        "mode or ram_budget");
  }
  if (config.value(Json::json_pointer("/dataset/subset"), Json()) == true) {
    progress.notice(
        "the configuration does not record which samples are in its subset, so the trials shuffle "
        "the whole split");
    config["shuffle"] = true;
    config.erase("sampler");
    config.erase("batch_sampler");
  }
  for (const char* key : {"map", "collate_fn", "output", "device", "pin_memory", "num_workers",
                          "persistent_workers"}) {
    config.erase(key);
  }
  return read_options(config);
}

struct Machine {
  int cores = cores_for_this_rank();
  std::uint64_t memory = available_memory();
  std::string filesystem;
  /// Bytes a second.
  double scattered = 0, sequential = 0;
};

struct Advice {
  int workers = 1;
  std::uint64_t held = 0;
  /// 0 unless a block shuffle would help.
  std::int64_t block = 0;
  /// The loader's own, with all of this.
  double rate = 0;
  std::string bottleneck;
};

/// `needed` is in samples a second.
Advice advise(std::span<const Trial> trials, const Machine& machine, const DatasetImpl& data,
              double needed, bool may_shuffle_blocks) {
  const Trial& disk = trials.back();
  const auto from_ram = trials.first(trials.size() - 1);
  const double best = std::ranges::max(from_ram, {}, &Trial::rate).rate;
  const Trial& enough = *std::ranges::find_if(from_ram, [&](const Trial& trial) {
    return trial.rate >= std::min(kMargin * needed, 0.95 * best);
  });
  Advice advice{enough.workers, std::min(data.stored_bytes, usual_budget(machine.memory)), 0,
                enough.rate, enough.bottleneck};
  if (advice.held == data.stored_bytes) {
    return advice;
  }
  const double streamed =
      1 - (static_cast<double>(advice.held) / static_cast<double>(data.stored_bytes));
  const double sample = data.bytes_per_sample();
  double limit = disk.rate / streamed;
  if (const double in_blocks = machine.sequential / sample / streamed;
      may_shuffle_blocks && limit < std::min(needed, advice.rate) && in_blocks > 2 * limit) {
    advice.block = static_cast<std::int64_t>(std::ceil(4 * kLongRead / sample));
    limit = in_blocks;
  }
  if (limit < advice.rate) {
    advice.rate = limit;
    advice.bottleneck = "storage";
  }
  return advice;
}

void describe_trials(Report& report, const Machine& machine, const DatasetImpl& data,
                     std::span<const Trial> trials) {
  const auto whole = [](double rate) { return static_cast<std::uint64_t>(rate); };
  report.json = {{"cores", machine.cores},
                 {"available_memory_bytes", machine.memory},
                 {"filesystem", machine.filesystem},
                 {"scattered_bytes_per_second", whole(machine.scattered)},
                 {"sequential_bytes_per_second", whole(machine.sequential)},
                 {"samples", data.rows.size()},
                 {"bytes", data.stored_bytes}};
  report.text = fmt::format(
      "cores    {} usable\n"
      "memory   {} available\n"
      "storage  {}: {}/s in random reads of one sample, {}/s in long reads\n"
      "data     {}, {}\n\n",
      machine.cores, human_bytes(machine.memory), machine.filesystem,
      human_bytes(whole(machine.scattered)), human_bytes(whole(machine.sequential)),
      counted(data.rows.size(), "sample"), human_bytes(data.stored_bytes));
  constexpr std::string_view kRow = "{:<7}{:<9}{:<11}{}\n";
  report.text += fmt::format(kRow, "cache", "workers", "samples/s", "limited by");
  for (const Trial& trial : trials) {
    report.text +=
        fmt::format(kRow, name_of(trial.mode), trial.workers, whole(trial.rate), trial.bottleneck);
    report.json["trials"].push_back({{"cache", name_of(trial.mode)},
                                     {"num_workers", trial.workers},
                                     {"samples_per_second", trial.rate},
                                     {"bottleneck", trial.bottleneck}});
  }
}

void describe_advice(Report& report, const Advice& advice, bool in_ram) {
  Json& json = report.json["recommended"];
  json = {{"cache", in_ram ? "ram" : "disk"},
          {"ram_budget", in_ram ? Json() : Json(advice.held)},
          {"num_workers", advice.workers},
          {"sampler", nullptr}};
  report.text += fmt::format(
      "\nrecommended  {}, num_workers={}",
      in_ram ? R"(cache="ram")" : fmt::format(R"(ram_budget="{}")", human_bytes(advice.held)),
      advice.workers);
  if (advice.block > 0) {
    json["sampler"] = {{"name", "BlockShuffle"}, {"block", advice.block}};
    report.text += fmt::format(", sampler=samplers.BlockShuffle(block={})", advice.block);
  }
  report.text += '\n';
}

/// Recommends the packed codec for a raw cache that RAM cannot hold, or where zstd is too slow.
void describe_codec(Report& report, const DatasetImpl& data, const Advice& advice, bool starved) {
  constexpr double kWorthRebuilding = 0.85;
  const bool has_zstd = std::ranges::any_of(data.stored().fields(), [](const Field& field) {
    return field.kind == Kind::image && field.codec == Codec::zstd;
  });
  const auto bytes = estimate_packed_bytes(data);
  report.json["packed_bytes"] = bytes ? Json(*bytes) : Json();
  report.json["recommended"]["codec"] = nullptr;
  if (!bytes) {
    return;
  }
  const bool faster = has_zstd && starved && advice.bottleneck == "decoding";
  const bool smaller =
      advice.held < data.stored_bytes &&
      static_cast<double>(*bytes) < kWorthRebuilding * static_cast<double>(data.stored_bytes);
  if (faster || smaller) {
    const char* fits = *bytes <= advice.held ? ", which fits in RAM" : "";
    report.json["recommended"]["codec"] = name_of(Codec::packed);
    report.text +=
        fmt::format("codec        packed would take about {}{}.{}\n", human_bytes(*bytes),
                    faster ? ", and decode several times as fast" : fits,
                    recode_advice(data.cache->path(), data.cache->manifest(), Codec::packed));
  }
}

Report bench(const BenchArguments& arguments) {
  const Json config = arguments.config ? read_config_file(*arguments.config) : Json::object();
  const auto split = choose_split(arguments.cache, arguments.split, config);
  // The trials are short, and stand for the later epochs, which check no pixels.
  const Dataset disk = with_view(
      Dataset(arguments.cache, {.split = split, .cache = CacheMode::disk, .verify = false}),
      config);
  const DatasetImpl& data = *DatasetImpl::of(disk);
  Progress progress(arguments.quiet, "trials");
  const LoaderOptions options = choose_options(config, disk, progress);
  LoaderOptions spent = options;
  const Order order(take_order(spent), disk.size());
  if (order.batches() == 0) {
    fail("{} has {}, which is too few for one batch. Lower batch_size in the configuration",
         quote(arguments.cache), counted(disk.size(), "sample"));
  }

  Machine machine{.filesystem = filesystem_of(arguments.cache)};
  const auto sample = static_cast<std::int64_t>(data.bytes_per_sample());
  machine.scattered = measure_reads(*data.cache, std::clamp<std::int64_t>(sample, 1, kLongRead),
                                    arguments.seconds / 2);
  machine.sequential = measure_reads(*data.cache, kLongRead, arguments.seconds / 2);
  const auto trials = run_trials(disk, options, arguments.seconds, [&](auto done, auto all) {
    progress.progress("measuring", done, all);
  });

  const auto batches = static_cast<double>(order.batches());
  const double samples = std::min(
      static_cast<double>(order.positions()) / options.world_size,
      options.batch_sampler ? INFINITY : batches * static_cast<double>(options.batch_size));
  const double stepping = batches * arguments.step_ms.value_or(0) / 1000;
  const Advice advice = advise(trials, machine, data, samples / stepping, options.shuffle);
  const double loading = samples / advice.rate;
  const bool starved = loading > stepping;

  Report report;
  describe_trials(report, machine, data, trials);
  describe_advice(report, advice, advice.held == data.stored_bytes);
  report.json["epoch_seconds"] = std::max(loading, stepping);
  report.json["bottleneck"] = starved ? advice.bottleneck : "none";
  report.text += fmt::format("epoch        {} for {}", human_duration(std::max(loading, stepping)),
                             counted(order.batches(), "batch", "batches"));
  if (!arguments.step_ms) {
    report.text += ", counting only the loader. Pass --step-ms to include the training step\n";
  } else if (starved) {
    report.text +=
        fmt::format(". Training waits for the loader {:.0f}% of that time (bottleneck: {})\n",
                    100 * (1 - (stepping / loading)), advice.bottleneck);
  } else {
    report.text += ". The loader is not the bottleneck\n";
  }
  describe_codec(report, data, advice, starved);
  return report;
}

template <typename Target>
void add_time(CLI::App& app, const std::string& name, Target& target, const std::string& help) {
  const auto set = [&target, name](const std::string& text) {
    const double time = parse_number<double>(text).value_or(0);
    if (std::isnan(time) || time <= 0 || time > 1e6) {
      reject("{} must be a number above 0 and at most 1000000, not {}", name, quote(text));
    }
    target = time;
  };
  app.add_option_function<std::string>(name, set, help)->type_name("N");
}

}  // namespace

Command add_bench(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("bench", kBenchDescription);
  app.footer(kBenchFooter);
  const auto arguments = std::make_shared<BenchArguments>();
  add_path(app, "CACHE", arguments->cache, "The cache's folder.");
  add_path(app, "--config", arguments->config,
           "A JSON or YAML file with a loader's configuration, as `loader.config()` returns it. By "
           "default, the trials use shuffled batches of 64 with `RandomResizedCrop(224)`.")
      ->type_name("FILE");
  app.add_option("--split", arguments->split,
                 "The split to read. The default is the configuration's split, or else `train`. If "
                 "the cache has no `train` split, all samples are used.")
      ->type_name("NAME");
  add_time(app, "--step-ms", arguments->step_ms,
           "The time that one training step takes, in milliseconds. The command then recommends "
           "the fewest workers that stay well ahead of training. By default, it assumes that a "
           "step takes no time.");
  add_time(app, "--seconds", arguments->seconds,
           "The length of each trial, in seconds. The default is 2.");
  app.add_flag("--quiet", arguments->quiet, "Do not print progress.");
  return {&app, [arguments] { return bench(*arguments); }};
}

}  // namespace dlcache::cli

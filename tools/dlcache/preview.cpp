#include "arguments.hpp"
#include "base/checksum.hpp"
#include "command.hpp"
#include "config_file.hpp"
#include "loader/options.hpp"
#include "overlay.hpp"
#include "sheet.hpp"
#include "sources/escape.hpp"
#include "sources/paths.hpp"
#include "true_colours.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kPreviewDescription =
    "Draw samples and their labels on a contact sheet.\n\n"
    "The sheet shows masks, polygons, boxes, class names and visible keypoints. Each caption has "
    "the sample's index, followed by its class, its target or its key. The samples are the first "
    "ones that a shuffled loader would yield with the same seed, sorted by index.";

constexpr const char* kPreviewFooter = R"(Examples:
  dlcache preview photos.dlcache -o sheet.png
  dlcache preview photos.dlcache -o sheet.png --config loader.yaml --seed 1)";

constexpr int kMaxSamples = 1024;
constexpr int kMaxTile = 4096;
constexpr std::int64_t kMaxSheetPixels = std::int64_t{1} << 27U;

/// A configuration's keys that say how batches are made, and not what a sample looks like.
constexpr std::array kIgnoredKeys = {"batch_sampler",
                                     "batch_size",
                                     "collate_fn",
                                     "device",
                                     "drop_last",
                                     "map",
                                     "matrix",
                                     "memory_format",
                                     "num_workers",
                                     "output",
                                     "persistent_workers",
                                     "pin_memory",
                                     "prefetch_factor",
                                     "rank",
                                     "sampler",
                                     "shuffle",
                                     "world_size"};

struct PreviewArguments {
  std::string cache;
  std::string output;
  std::optional<std::string> config;
  std::optional<std::string> split;
  std::optional<std::uint64_t> seed;
  /// The Python package draws copies of samples, with a text field that says which each one was.
  std::optional<std::string> name_field;
  int count = 16;
  int long_side = 320;
};

std::uint64_t parse_seed(std::string_view text) {
  const auto seed = parse_number<std::uint64_t>(text);
  if (!seed) {
    reject("--seed must be a whole number from 0 to 2^64 - 1, not {}", quote(text));
  }
  return *seed;
}

/// One sample to a batch, so that images may differ in size.
LoaderOptions choose_options(const PreviewArguments& arguments, Json config) {
  for (const char* key : kIgnoredKeys) {
    config.erase(key);
  }
  LoaderOptions options = read_options(config);
  options.shuffle = true;
  options.seed = arguments.seed.value_or(options.seed.value_or(0));
  options.memory_format = MemoryFormat::channels_last;
  options.num_workers = 0;
  return options;
}

std::vector<Field> image_fields(const PreviewArguments& arguments, const Dataset& dataset,
                                const LoaderOptions& options) {
  std::vector<Field> images = dataset.fields();
  std::erase_if(images, [](const Field& field) { return field.kind != Kind::image; });
  if (images.empty()) {
    fail("{} has no images to show. `dlcache info` lists its fields", quote(arguments.cache));
  }
  std::erase_if(images, [&](const Field& field) {
    return options.fields && std::ranges::count(*options.fields, field.name) == 0;
  });
  if (images.empty()) {
    reject(
        "the configuration's `fields` does not include an image field, so there is nothing to "
        "show");
  }
  return images;
}

cv::Size size_of_image(const Array& image) {
  return {static_cast<int>(image.shape[3]), static_cast<int>(image.shape[2])};
}

std::int64_t index_of(const Batch& sample) { return sample.at("index").values<std::int64_t>()[0]; }

std::string caption_of(const PreviewArguments& arguments, const Batch& sample,
                       const Dataset& dataset) {
  std::string caption = fmt::format("#{}", index_of(sample));
  if (arguments.name_field) {
    const Array text = dataset.read(index_of(sample), *arguments.name_field);
    caption = as_utf8(std::string(text_of({text.data.get(), text.size()})));
  }
  std::string name = describe_class(sample, dataset);
  name = name.empty() ? as_utf8(dataset.key(index_of(sample))) : name;
  return name.empty() ? caption : caption + " " + name;
}

/// Returns the sample as each view of a MultiView has it, or else just the sample.
std::vector<Batch> split_views(const Batch& sample, const std::string& image) {
  std::vector<Batch> views;
  while (!sample.contains(image) && sample.contains(fmt::format("{}.{}", image, views.size()))) {
    const std::string suffix = fmt::format(".{}", views.size());
    Batch& view = views.emplace_back(sample);
    for (const auto& [name, array] : sample) {
      if (name.ends_with(suffix)) {
        view[name.substr(0, name.size() - suffix.size())] = array;
      }
    }
  }
  return views.empty() ? std::vector{sample} : views;
}

/// Returns whether a configuration has a transform of this name, at any depth.
bool has_transform(const Json& holder, std::string_view name) {
  return std::ranges::any_of(holder.value("transforms", Json::array()), [&](const Json& step) {
    return step.value("name", "") == name || has_transform(step, name);
  });
}

/// By sample and then by field, each with the field's name.
using Tiles = std::multimap<std::int64_t, std::pair<std::string, Tile>>;

Tiles render_tiles(const PreviewArguments& arguments, const Dataset& dataset,
                   LoaderOptions options) {
  const std::vector<Field> images = image_fields(arguments, dataset, options);
  const std::int64_t count = std::min<std::int64_t>(arguments.count, dataset.size());
  if (count == 0) {
    fail("{} has no samples to show", quote(arguments.cache));
  }
  const TrueColours colours(options.transforms);
  Loader loader(dataset, std::move(options));
  loader.start_epoch();
  Tiles tiles;
  for (std::int64_t done = 0; done < count; ++done) {
    const std::vector<Batch> views = split_views(loader.next().value_or(Batch()), images[0].name);
    if (count * std::ssize(views) * std::ssize(images) * arguments.long_side * arguments.long_side >
        kMaxSheetPixels) {
      reject("the sheet would have more than {} megapixels. Lower --count or --long-side",
             kMaxSheetPixels / 1'000'000);
    }
    for (std::size_t number = 0; number < views.size(); ++number) {
      const Batch& sample = views[number];
      const std::string view = views.size() > 1 ? fmt::format(" (view {})", number) : "";
      const cv::Size frame = size_of_image(sample.at(images[0].name));
      for (const Field& field : images) {
        const Array& image = sample.at(field.name);
        Tile tile{fit_tile(colours.show(image, field.dtype, number), arguments.long_side),
                  caption_of(arguments, sample, dataset) + view};
        // Coordinates can only be those of one size.
        if (size_of_image(image) == frame) {
          render_labels(tile.pixels, frame, sample, dataset);
        }
        tile.caption += images.size() > 1 ? " (" + field.name + ")" : "";
        tiles.emplace(index_of(sample), std::pair(field.name, std::move(tile)));
      }
    }
  }
  return tiles;
}

Report preview(const PreviewArguments& arguments) {
  if (extension_of(arguments.output) != ".png") {
    reject("--output must end in .png, but {} does not", quote(arguments.output));
  }
  const Json config = arguments.config ? read_config_file(*arguments.config) : Json::object();
  LoaderOptions options = choose_options(arguments, config);
  const auto split = choose_split(arguments.cache, arguments.split, config);
  const Dataset stored(arguments.cache, {split, CacheMode::disk});
  const bool clips = config.value(Json::json_pointer("/dataset/view/name"), Json()) == "Clips";
  const Dataset dataset = clips ? stored : with_view(stored, config);
  if (clips && options.fields) {  // Single frames are shown, without what only a clip has.
    const Json tracks = config.value(Json::json_pointer("/dataset/view/tracks"), Json::array());
    std::erase_if(*options.fields, [&](const std::string& name) {
      return std::ranges::count(stored.fields(), name, &Field::name) == 0 ||
             std::count(tracks.begin(), tracks.end(), Json(name)) > 0;
    });
  }
  const Tiles drawn = render_tiles(arguments, dataset, options);
  std::vector<Tile> tiles;
  for (const auto& [index, named] : drawn) {
    tiles.push_back(named.second);
  }
  const Sheet sheet = lay_out(tiles);
  write_png(arguments.output, sheet.pixels);

  Report report;
  report.json = {
      {"path", as_utf8(arguments.output)}, {"width", sheet.pixels.cols},
      {"height", sheet.pixels.rows},       {"split", split ? Json(*split) : Json()},
      {"seed", options.seed.value_or(0)},
  };
  for (auto place = sheet.places.begin(); const auto& [index, named] : drawn) {
    const std::string key = dataset.key(index);
    report.json["images"].push_back({
        {"index", index},
        {"key", key.empty() ? Json() : Json(as_utf8(key))},
        {"field", named.first},
        {"caption", named.second.caption},
        {"x", place->x},
        {"y", place->y},
        {"width", place->width},
        {"height", place->height},
    });
    ++place;
  }
  report.text = fmt::format("wrote {}: {} of {} from {}, {}\n", quote(arguments.output),
                            std::min<std::int64_t>(arguments.count, dataset.size()),
                            counted(dataset.size(), "sample"),
                            split ? "split " + quote(*split) : "all splits",
                            options.transforms.empty() ? "as stored" : "transformed");
  report.text +=
      clips ? "The sheet shows single frames. It does not show clips, their drift or their tracks\n"
            : "";
  report.text += has_transform(config, "MixBatch")
                     ? "The sheet shows single samples. It does not show the effect of MixBatch\n"
                     : "";
  return report;
}

}  // namespace

Command add_preview(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("preview", kPreviewDescription);
  app.footer(kPreviewFooter);
  const auto arguments = std::make_shared<PreviewArguments>();
  add_path(app, "CACHE", arguments->cache, "The cache's folder.");
  add_path(
      app, "-o,--output", arguments->output,
      "The PNG file to write. It is written completely or not at all. This option is required.")
      ->type_name("FILE");
  add_path(app, "--config", arguments->config,
           "A JSON or YAML file with a loader's configuration, as `loader.config()` returns it. "
           "Its transforms are applied, so the sheet shows what the model sees. By default, the "
           "samples are shown as they are stored.")
      ->type_name("FILE");
  app.add_option("--split", arguments->split,
                 "The split to take samples from. The default is the configuration's split, or "
                 "else `train`. If the cache has no `train` split, all samples are used.")
      ->type_name("NAME");
  add_count(app, "--count", arguments->count, kMaxSamples,
            "The number of samples to show, up to 1024. The default is 16.");
  app.add_option_function<std::string>(
         "--seed", [arguments](const std::string& text) { arguments->seed = parse_seed(text); },
         "The seed that selects the samples and the random parameters of the transforms. The "
         "default is the configuration's seed, or else 0.")
      ->type_name("N");
  add_count(app, "--long-side", arguments->long_side, kMaxTile,
            "The long side of each image on the sheet, in pixels, up to 4096. The default is 320.");
  app.add_option("--name-field", arguments->name_field)->group("");
  return {&app, [arguments] { return preview(*arguments); }};
}

}  // namespace dlcache::cli

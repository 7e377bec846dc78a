// An input is a loader's configuration, in JSON or else in YAML, or its saved state. The cache is
// always the fuzzer's own.
#include "config_file.hpp"
#include "fuzz/fuzzer.hpp"
#include "loader/options.hpp"
#include "loader/resolved_config.hpp"
#include "support/small_cache.hpp"

namespace dlcache::fuzz {
namespace {

constexpr std::array kSteps = {
    R"({"name": "Resize", "size": [5], "max_size": 9, "interpolation": "lanczos"})",
    R"({"name": "CenterCrop", "size": [4, 9]})",
    R"({"name": "RandomCrop", "size": 5, "padding": [1, 2], "pad_if_needed": true})",
    R"({"name": "RandomResizedCrop", "size": 7, "interpolation": "bicubic"})",
    R"({"name": "RandomHorizontalFlip", "flip_index": [1, 0]}, {"name": "RandomVerticalFlip"})",
    R"({"name": "ToDtype", "dtype": "float16", "scale": true},
       {"name": "Normalize", "mean": 0.5, "std": [1, 2, 3]})",
    R"({"name": "Pad", "padding": 1, "padding_mode": "reflect"})",
    R"({"name": "PadIfNeeded", "multiple": 4}, {"name": "LetterBox", "size": 9})",
    R"({"name": "RandomAffine", "degrees": 20, "translate": [0.1, 0.2], "scale": [0.5, 2],
        "shear": [0, 5, 0, 5], "center": [1, 2], "size": 8, "interpolation": "bilinear"})",
    R"({"name": "RandomRotation", "degrees": 40, "expand": true}, {"name": "RandomRotate90"})",
    R"({"name": "RandomPerspective", "p": 1})",
    R"({"name": "Mosaic", "size": 6}, {"name": "SanitizeBoundingBoxes", "max_aspect_ratio": 9})",
    R"({"name": "RandomKeypointCrop", "size": 4})",
    R"({"name": "PadInstances", "count": 3}, {"name": "RenderPolygons", "stride": 2})",
    R"({"name": "PadInstances", "count": 3}, {"name": "RenderKeypoints", "style": "plateau",
        "identities": "categories", "vector_scale": 2, "background": 0.1})",
    R"({"name": "RenderKeypoints", "style": "gaussian", "size": 5, "radius": 1.5})",
    R"({"name": "RenderKeypoints", "style": "dekr", "stride": 2})",
    R"({"name": "RenderKeypoints", "style": "limbs", "limbs": [[0, 1]]})",
    R"({"name": "RandomHSV"}, {"name": "RandomEqualize", "p": 1})",
    R"({"name": "ColorJitter", "brightness": 0.4, "contrast": 0.4, "saturation": 1, "hue": 0.1})",
    R"({"name": "RandAugment", "num_ops": 3})",
    R"({"name": "RandomGrayscale"}, {"name": "Grayscale"})",
    R"({"name": "GaussianBlur", "kernel_size": 3}, {"name": "MotionBlur", "kernel_size": 3})",
    R"({"name": "GaussianNoise"}, {"name": "RandomErasing", "p": 1, "value": null})",
    R"({"name": "Resize", "size": [5, 5]}, {"name": "MixUp"}, {"name": "CutMix"})",
    R"({"name": "RandomChoice", "p": [1, 2], "transforms": [{"name": "RandomRotate90"},
        {"name": "Compose", "transforms": {"name": "RandomApply", "transforms":
        {"name": "Pad", "padding": 2}}}]})"};

constexpr std::array kOptions = {
    R"("sampler": [2, 0, 2], "matrix": true, "memory_format": "channels_last")",
    R"("sampler": {"name": "Weighted", "weights": [1, 0, 2.5], "count": 5}, "drop_last": true)",
    R"("sampler": {"name": "BlockShuffle", "block": 1, "mix": 2}, "dataset": {"cache": "disk"})",
    R"("batch_sampler": [[1], [2]], "device": {"image": "cpu"})",
    R"("shuffle": true, "rank": 1, "world_size": 2, "fields": ["label", "text"], "batch_size": 2)",
    R"("dataset": {"view": {"name": "Windows", "size": 4, "stride": 3, "fill": {"image": 9}}})",
    R"("dataset": {"view": {"name": "RandomWindows", "size": 3, "count": 4, "overhang": 1}})",
    R"("dataset": {"view": {"name": "Clips", "length": 1, "group": "label", "reverse": 0.5}})"};

constexpr const char* kYaml = R"(batch_size: +2
shuffle: yes
seed: 18446744073709551615
fields: [image, "label"]
transforms:
  - &resize {name: Resize, size: [4, 4], antialias: off}
  - name: RandomApply
    p: 5e-1
    transforms: [*resize]
sampler: ~
)";

const Path& cache() {
  static const test::Folder folder;
  [[maybe_unused]] static const bool written =
      (test::write_small_cache(folder.path(), Codec::raw), true);
  return folder.path();
}

/// Whether no size or count in it can ask for much time or memory.
bool is_modest(const Json& json, std::string_view name = {}) {
  if (json.is_number_integer()) {
    return json.get<double>() <= 40 || name == "seed" || name == "ram_budget" ||
           name.ends_with("fill");
  }
  bool modest = true;
  for (auto item = json.begin(); json.is_structured() && item != json.end(); ++item) {
    modest = modest && is_modest(*item, json.is_object() ? item.key() : name);
  }
  return modest;
}

void take_batches(Loader& loader) {
  loader.start_epoch();
  for (int count = 0; count < 3 && loader.next(); ++count) {
  }
}

Loader plain_loader() {
  static const Dataset dataset(cache());
  return Loader(dataset, {.shuffle = true, .seed = 0, .num_workers = 0});
}

void resume(std::string_view state) {
  Loader loader = plain_loader();
  loader.load_state_dict(state);
  take_batches(loader);
}

void configure(Json config) {
  LoaderOptions options = read_options(config);
  if (!config.value("dataset", Json()).is_object()) {
    config["dataset"] = Json::object();
  }
  config["dataset"]["path"] = cache();
  const Dataset dataset = read_dataset(config);
  resolve_options(options, dataset);
  // Workers would make the coverage differ from run to run.
  options.num_workers = 0;
  options.prefetch_factor.reset();
  options.seed = config.value("seed", Json()).is_null() ? 0 : options.seed;
  Loader loader(dataset, options);
  const std::string written = loader.config();
  bool same = false;
  passes<Error, std::invalid_argument>(
      [&] { same = Loader::from_config(written, dataset).config() == written; });
  expect(same, "a loader is rebuilt from its configuration");
  if (is_modest(config)) {
    take_batches(loader);
  } else if (loader.size() > 0 && is_modest(config["dataset"])) {
    // This plans a sample, and draws nothing.
    const auto order = std::make_shared<const Order>(take_order(options), dataset.size());
    static_cast<void>(
        ResolvedConfig(dataset, order, options, Collation::by_workers).estimate_sample_bytes());
  }
}

}  // namespace

std::vector<std::string> seeds() {
  const Dataset dataset(cache());
  std::vector<std::string> all = {plain_loader().state_dict(), kYaml};
  for (const char* steps : kSteps) {
    // As the loader writes it, it has every option of every step.
    const bool blends = std::string_view(steps).find("MixUp") != std::string_view::npos;
    const std::string config = fmt::format(
        R"({{"fields": ["image", {} "label", "boxes", "keypoints", "polygons", "categories"],
            "seed": 1, "num_workers": 0, "transforms": [{}]}})",
        blends ? "" : R"("mask",)", steps);
    Json full = Json::parse(Loader::from_config(config, dataset).config());
    Json seed = {{"fields", full["fields"]}, {"transforms", full["transforms"]}};
    if (blends || std::string_view(steps).find("Mosaic") != std::string_view::npos) {
      seed["sampler"] = {1, 2};  // The first sample has no label, so it cannot be mixed.
    }
    all.push_back(seed.dump());
  }
  for (const char* options : kOptions) {
    all.push_back(fmt::format("{{{}}}", options));
    Json full = Json::parse(all.back());
    full["dataset"]["path"] = cache();
    full["num_workers"] = full["seed"] = 1;
    full = Json::parse(Loader::from_config(full.dump()).config());
    full["dataset"]["path"] = "";
    all.push_back(full.dump());
  }
  return all;
}

bool accepts(std::string_view input) {
  return passes<Error, std::invalid_argument>([&] {
    if (!input.starts_with('{')) {
      test::write_file(cache() / "config.yaml", input);
      configure(cli::read_config_file(cache() / "config.yaml"));
      return;
    }
    Json json = parse_json(input, "the input");
    json.contains("version") ? resume(input) : configure(std::move(json));
  });
}

}  // namespace dlcache::fuzz

#include "compiler/build.hpp"

#include "arguments.hpp"
#include "base/machine.hpp"
#include "build_options.hpp"
#include "decode/alpha.hpp"
#include "progress.hpp"
#include "results.hpp"
#include "sources/archives/archive.hpp"
#include "sources/escape.hpp"
#include "store/residency.hpp"
#include "store/schema.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kBuildDescription =
    "Compile a dataset into a cache.\n\n"
    "The command detects the dataset's layout, decodes each image once, resizes it if you pass a "
    "size, and stores the pixels and labels in CACHE. Images can be JPEG, PNG, TIFF, WebP, BMP, "
    "GIF or PNM files.\n\n"
    "Run the same command again after the dataset changes, or after an interrupted build. It "
    "compiles only what is new or changed. A build does not inherit options from the previous one, "
    "so pass them again. If a build fails, readers still see the previous version of the cache.";

constexpr const char* kBuildFooter = R"(Examples:
  dlcache build photos photos.dlcache --short-side 256
  dlcache build photos photos.dlcache --short-side 256 --dry-run
  dlcache build photos photos.dlcache --short-side 256 --codec jpeg --quality 85
  dlcache build photos.zip photos.dlcache --short-side 256
  dlcache build 'shards/train-{000..002}.tar' shards.dlcache --short-side 256
  dlcache build roads roads.dlcache --images 'raw/{}.jpg' --masks 'drawn/{}_road.png'
  dlcache build rooms rooms.dlcache --images rgb --depth depth
  dlcache build zoom zoom.dlcache --images 'LR/{}x4.png' --targets HR
  dlcache build leaves leaves.dlcache --path-column photo --label-column disease
  dlcache build scans scans.dlcache --size 512x384 --channels gray --codec packed
  dlcache build scans scans.dlcache --bands 3,2,1 --nodata 0 --tile 256
  dlcache build photos shared.dlcache --short-side 256 --part 0/8)";

constexpr std::size_t kImagesForDryRun = 128;

struct BuildArguments {
  std::string source;
  std::string cache;
  BuildOptions options;
  bool dry_run = false;
  bool quiet = false;
  /// Whether an integration builds the cache for itself.
  bool is_automatic = false;
};

Report dry_run(const BuildArguments& arguments, Progress& progress) try {
  check_cache_target(arguments.cache);
  const auto source = scan_source(arguments.source, arguments.options.source, progress);
  const Estimate estimate =
      estimate_build(*source, arguments.options, {kAllCodecs.begin(), kAllCodecs.end()},
                     kImagesForDryRun, progress);
  if (estimate.sampled > 0 && std::ssize(estimate.unreadable) == estimate.sampled) {
    const SourceItem& first = estimate.unreadable[0];
    BackgroundChoice backgrounds;
    for (const SourceItem& item : estimate.unreadable) {
      backgrounds.add(item.remedies);
    }
    fail_with(
        backgrounds.narrow(first.remedies),
        "there is no estimate, because no sampled file can be read ({} tried). For example, {}: {}",
        estimate.sampled, quote(first.key), first.problem);
  }
  const std::uint64_t disk = free_disk_space(arguments.cache);
  const std::uint64_t memory = available_memory();
  Report report;
  report.json = {
      {"samples", source->summary().items},
      {"sampled", estimate.sampled},
      {"free_disk_bytes", disk},
      {"available_memory_bytes", memory},
      {"unreadable", Json::array()},
  };
  constexpr std::string_view kRow = "{:<8}{:<22}{:<14}{:<11}{}\n";
  report.text = fmt::format(kRow, "codec", "size", "time", "fits disk", "fits RAM");
  for (const CodecEstimate& codec : estimate.codecs) {
    const bool on_disk = codec.bytes <= disk;
    const bool in_ram = fits_in_ram(codec.bytes, memory);
    report.json["codecs"][name_of(codec.codec)] = {
        {"bytes", codec.bytes}, {"margin_bytes", codec.margin}, {"seconds", codec.seconds},
        {"fits_disk", on_disk}, {"fits_ram", in_ram},
    };
    const std::string margin = codec.margin > 0 ? " +/- " + human_bytes(codec.margin) : "";
    report.text +=
        fmt::format(kRow, name_of(codec.codec), human_bytes(codec.bytes) + margin,
                    human_duration(codec.seconds), on_disk ? "yes" : "no", in_ram ? "yes" : "no");
  }
  report.text += '\n';
  for (const CodecEstimate& codec : estimate.codecs) {
    if (is_lossy(codec.codec)) {
      report.json["codecs"][name_of(codec.codec)]["quality"] = arguments.options.quality;
      report.text += fmt::format("{} is lossy. Its estimate is for quality {}.\n",
                                 name_of(codec.codec), arguments.options.quality);
    }
  }
  report.text += fmt::format(
      "The estimate is based on {} of {}. The time assumes that the disks are not the bottleneck.\n"
      "The disk has {} free, and {} of memory is available. A cache fits in RAM if it needs at "
      "most half of that.\n",
      estimate.sampled, counted(source->summary().items, "image"), human_bytes(disk),
      human_bytes(memory));
  for (const SourceItem& item : estimate.unreadable) {
    report.json["unreadable"].push_back({{"key", as_utf8(item.key)}, {"reason", item.problem}});
    report.text += fmt::format("Cannot read {}: {}\n", quote(item.key), item.problem);
  }
  return report;
} catch (const Refusal& refusal) {
  throw Error(with_commands(refusal, arguments.source, arguments.cache, arguments.options, true));
}

BuildPart parse_part(std::string_view text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  BuildPart part;
  part.number = parse_number<int>(text.substr(0, slash)).value_or(-1);
  if (slash == text.size() || part.number < 0) {
    reject("--part must be K/N, such as 0/8 for the first of 8 parts, not {}", quote(text));
  }
  part.count = parse_count(text.substr(slash + 1), kMaxParts, "the N in --part K/N");
  if (part.number >= part.count) {
    reject("--part {} is out of range. K counts from 0, so the last part is {}", part.name(),
           BuildPart{part.count, part.count - 1}.name());
  }
  return part;
}

void describe_work(Report& report, const BuildResult& result) {
  const Work& work = result.work;
  const std::int64_t images = result.manifest.samples();
  const bool has_masks = std::ranges::count(result.manifest.fields, Kind::mask, &Field::kind) > 0;
  // A build that met damage and started again has decoded some twice.
  const std::int64_t decoded = std::min(work.images_decoded, images);
  const std::int64_t masks = std::min(work.masks_decoded, images);
  report.json["work"] = {
      {"unchanged", work.unchanged},
      {"images_decoded", decoded},
      {"images_reused", images - decoded},
      {"masks_decoded", masks},
      {"masks_reused", has_masks ? images - masks : 0},
      {"bytes_written", work.bytes_written},
  };
  const Json& options = result.manifest.build.at("options");
  const std::int64_t paired =
      images * static_cast<std::int64_t>(options.count("depth") + options.count("targets"));
  std::string others = has_masks ? " and " + counted(masks, "mask") : "";
  if (paired > 0) {
    const std::int64_t files = std::min(work.paired_decoded, paired);
    report.json["work"]["paired_decoded"] = files;
    report.json["work"]["paired_reused"] = paired - files;
    others += " and " + counted(files, "paired file");
  }
  if (!work.unchanged && decoded < images) {
    report.text +=
        fmt::format("reused {}, decoded {}{}, and wrote {}\n", counted(images - decoded, "image"),
                    counted(decoded, "image"), others, human_bytes(work.bytes_written));
  }
}

/// An integration's user sees nothing of a cache that is up to date.
class CompilingOnly final : public Observer {
 public:
  /// `quiet` handles the signals meanwhile.
  explicit CompilingOnly(Progress& quiet) : quiet_(&quiet) {}

  void progress(std::string_view stage, std::int64_t done, std::int64_t total) override {
    if (stage == "compiling" && !shown_) {
      shown_.emplace(false, "images");
    }
    (shown_ ? *shown_ : *quiet_).progress(stage, done, total);
  }

  void notice(std::string_view text) override { (shown_ ? *shown_ : *quiet_).notice(text); }

 private:
  Progress* quiet_;
  std::optional<Progress> shown_;
};

Report build(const BuildArguments& arguments, Progress& progress) {
  const std::optional<BuildPart>& part = arguments.options.part;
  CompilingOnly compiling(progress);
  Observer& observer = arguments.is_automatic ? static_cast<Observer&>(compiling) : progress;
  BuildResult result = build_cache(arguments.source, arguments.cache, arguments.options, observer);
  Report report;
  if (part) {
    result.unused = {};  // What an earlier run of the part left is gone, and nobody was reading it.
    report = describe_result("built part " + part->name() + " as", part->in(arguments.cache),
                             result, false, progress);
    report.json["part"] = part->name();
  } else {
    report = describe_result(result.work.unchanged ? "nothing changed in" : "built",
                             arguments.cache, result, arguments.options.prune, progress);
  }
  describe_work(report, result);
  return report;
}

/// Refuses options that contradict each other, and completes those of the source.
void resolve_arguments(BuildArguments& arguments, bool has_quality) {
  const Codec codec = arguments.options.codec;
  if (!is_lossy(codec) && has_quality) {
    reject("--quality applies only to --codec jpeg. The other codecs are lossless");
  }
  if (const DType dtype = arguments.options.pixels.dtype.value_or(DType::uint8);
      !serves(codec, fields::image("", dtype))) {
    reject("--codec {} cannot store --dtype {}. Use --codec packed", name_of(codec),
           name_of(dtype));
  }
  if (const PixelOptions& pixels = arguments.options.pixels;
      pixels.background && (pixels.channels == Channels::all || !pixels.bands.empty())) {
    reject(
        "--background cannot be combined with --channels all or --bands, which store a file's "
        "values unchanged");
  }
  if (arguments.options.part && arguments.options.prune) {
    reject("--prune cannot be combined with --part. Pass --prune to `dlcache merge` instead");
  }
  SourceOptions& source = arguments.options.source;
  source.jobs = arguments.options.jobs;
  if (!source.sockets.empty()) {
    if (source.format) {
      reject("format cannot be used when the source is a Python object");
    }
    source.format = arguments.is_automatic ? kTrainerFormat : kPythonFormat;
  }
  try {
    // The paths may start within an archive, which only the scan opens.
    source =
        archive_stem(arguments.source) ? source : with_absolute_paths(source, arguments.source);
  } catch (const Refusal& refusal) {
    throw Error(with_commands(refusal, arguments.source, arguments.cache, arguments.options,
                              arguments.dry_run));
  }
}

}  // namespace

Command add_build(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("build", kBuildDescription);
  app.footer(kBuildFooter);
  const auto arguments = std::make_shared<BuildArguments>();
  BuildOptions& options = arguments->options;
  options.jobs = usable_cores();
  add_path(app, "SOURCE", arguments->source,
           "The dataset's folder, its annotation file, or a zip or tar archive of it. The dataset "
           "can consist of class folders (`class/image` or `split/class/image`), images and masks, "
           "images and a table of labels, or images alone. It can also be in the YOLO, COCO, "
           "Pascal VOC, CVAT, labelme or DeepLabCut layout. For WebDataset shards, Hugging Face "
           "Parquet files or videos, pass a folder, a single file or a pattern.");
  add_path(
      app, "CACHE", arguments->cache,
      "The folder to write the cache to. It must be new, empty, or an existing cache to update.");
  add_pixel_options(app, options.pixels);
  add_source_options(app, options.source);
  start_group(app, "Storage");
  std::string codecs = "How the pixels are compressed.";
  for (const Codec codec : kAllCodecs) {
    codecs += fmt::format(" `{}` is {}.", name_of(codec), type_of(codec).summary);
  }
  add_choice<Codec>(app, "--codec", options.codec,
                    codecs +
                        " Use `jpeg` when the disk is the bottleneck. It accepts only 8-bit images "
                        "with 1 or 3 channels, and masks are then stored with `zstd`. With "
                        "`packed`, float32 images and int32 masks are stored with `zstd`.");
  const auto* quality =
      add_count(app, "--quality", options.quality, kBestQuality,
                "The quality for `--codec jpeg`, from 1 to 100. The default is 90.");
  const auto set_tile = [&options](const std::string& text) {
    Field field = fields::image("");
    field.tile = options.tile = parse_count(text, kMaxSide, "--tile");
    check_field(field);
  };
  app.add_option_function<std::string>(
         "--tile", set_tile,
         "Store images, masks and depth maps as square tiles of N pixels, from 16 to 4096. Reading "
         "a window of a large image then touches only the tiles that it overlaps. By default, "
         "dlcache chooses the tiles, and large TIFFs are tiled automatically.")
      ->type_name("N");
  start_group(app, "Running the build");
  add_choice<OnError>(app, "--on-error", options.on_error,
                      "What to do with unreadable files and invalid labels. `fail`, the default, "
                      "lists all of them and fails the build. `skip` builds the cache without "
                      "those samples, and `dlcache info` lists them.");
  add_count(app, "--jobs", options.jobs, kMaxJobs,
            "The number of images to decode at the same time. The cache is the same for any "
            "number. Lower it to save memory when the images are very large. The default is the "
            "number of usable cores.");
  app.add_flag("--prune", options.prune, kPruneHelp);
  app.add_flag("--overwrite", options.overwrite, kOverwriteHelp);
  auto* estimate =
      app.add_flag("--dry-run", arguments->dry_run,
                   "Estimate the cache's size and build time from 128 images, and write nothing. "
                   "The report has a row for each codec that can store the images, and says "
                   "whether the cache would fit on the disk and in half of the available memory.");
  app.add_option_function<std::string>(
         "--part", [&options](const std::string& text) { options.part = parse_part(text); },
         "Compile only part K of N, so that several machines can share the work. K counts from 0, "
         "and N is at most 10000. When all parts are finished, join them with `dlcache merge`.")
      ->type_name("K/N")
      ->excludes(estimate);
  start_group(app, "Output");
  app.add_flag("--quiet", arguments->quiet, "Do not print progress or notices.");
  add_sockets(app, options.source.sockets);
  app.add_flag("--automatic", arguments->is_automatic)->group("");
  const auto run = [arguments, quality] {
    resolve_arguments(*arguments, quality->count() > 0);
    Progress progress(arguments->quiet || arguments->is_automatic, "images");
    return arguments->dry_run ? dry_run(*arguments, progress) : build(*arguments, progress);
  };
  return {&app, run};
}

}  // namespace dlcache::cli

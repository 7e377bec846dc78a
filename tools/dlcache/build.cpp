#include "compiler/build.hpp"

#include "arguments.hpp"
#include "base/machine.hpp"
#include "command.hpp"
#include "decode/alpha.hpp"
#include "decode/nodata.hpp"
#include "progress.hpp"
#include "results.hpp"
#include "sources/escape.hpp"
#include "store/residency.hpp"
#include "store/schema.hpp"

namespace dlcache::cli {
namespace {

constexpr const char* kBuildFooter =
    R"(SOURCE is a folder with class/image, split/class/image, or images and masks; or a dataset in the
YOLO, COCO, Pascal VOC, CVAT, labelme or DeepLabCut layout, or with a table of labels. Give its
folder, or its label file. Images are JPEG, PNG, TIFF, WebP, BMP, GIF or PNM.

Examples:
  dlcache build photos photos.dlcache --short-side 256
  dlcache build photos photos.dlcache --short-side 256 --dry-run
  dlcache build photos photos.dlcache --short-side 256 --codec jpeg --quality 85
  dlcache build roads roads.dlcache --images 'raw/{}.jpg' --masks 'drawn/{}_road.png'
  dlcache build leaves leaves.dlcache --path-column photo --label-column disease
  dlcache build scans scans.dlcache --size 512x384 --channels gray --codec packed
  dlcache build scans scans.dlcache --bands 3,2,1 --nodata 0 --tile 256
  dlcache build photos shared.dlcache --short-side 256 --part 0/8)";

constexpr int kMaxSide = 65535;
constexpr int kMaxSquare = 16384;
static_assert(std::int64_t{kMaxSquare} * kMaxSquare == kMaxPixels);
constexpr std::size_t kImagesForDryRun = 128;

struct BuildArguments {
  std::string source;
  std::string cache;
  BuildOptions options;
  bool dry_run = false;
  bool quiet = false;
};

std::array<int, 2> parse_size(std::string_view text) {
  const std::size_t cross = text.find_first_of("xX");
  if (cross == std::string_view::npos) {
    reject("--size must be WIDTHxHEIGHT, such as 640x480, not {}", quote(text));
  }
  const int width = parse_count(text.substr(0, cross), kMaxSide, "the width in --size");
  const int height = parse_count(text.substr(cross + 1), kMaxSide, "the height in --size");
  if (std::int64_t{width} * height > kMaxPixels) {
    reject("--size {} is above the limit of {} pixels", text, kMaxPixels);
  }
  return {width, height};
}

std::vector<int> parse_bands(std::string_view text) {
  constexpr int kMaxBands = 65535;
  std::vector<int> bands;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t comma = std::min(text.find(',', start), text.size());
    bands.push_back(parse_count(text.substr(start, comma - start), kMaxBands, "a band in --bands"));
    start = comma + 1;
  }
  return bands;
}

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
    fail_with(backgrounds.narrow(first.remedies),
              "none of the {} sampled files can be read, so there is no estimate. One is {}: {}",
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
    report.text += fmt::format(
        kRow, name_of(codec.codec), human_bytes(codec.bytes) + " +/- " + human_bytes(codec.margin),
        human_duration(codec.seconds), on_disk ? "yes" : "no", in_ram ? "yes" : "no");
  }
  report.text += '\n';
  for (const CodecEstimate& codec : estimate.codecs) {
    if (is_lossy(codec.codec)) {
      report.json["codecs"][name_of(codec.codec)]["quality"] = arguments.options.quality;
      report.text += fmt::format("{} is lossy, and was tried at quality {}.\n",
                                 name_of(codec.codec), arguments.options.quality);
    }
  }
  report.text += fmt::format(
      "Estimated from {} of {} images; the time assumes that the disks keep up.\n"
      "The disk has {} free. {} of memory is available, and a cache may take half.\n",
      estimate.sampled, source->summary().items, human_bytes(disk), human_bytes(memory));
  for (const SourceItem& item : estimate.unreadable) {
    report.json["unreadable"].push_back({{"key", as_utf8(item.key)}, {"reason", item.problem}});
    report.text += fmt::format("Cannot read {}: {}\n", quote(item.key), item.problem);
  }
  return report;
} catch (const Refusal& refusal) {
  throw Error(
      with_commands(refusal, arguments.source, arguments.cache, arguments.options, " --dry-run"));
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
    reject("there is no --part {}: K counts from 0, so the last of {} parts is {}", part.name(),
           part.count, BuildPart{part.count, part.count - 1}.name());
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
  if (!work.unchanged && decoded < images) {
    report.text += fmt::format("reused {} image(s), decoded {}{}, and wrote {}\n", images - decoded,
                               decoded, has_masks ? fmt::format(" and {} mask(s)", masks) : "",
                               human_bytes(work.bytes_written));
  }
}

Report build(const BuildArguments& arguments, Progress& progress) {
  const std::optional<BuildPart>& part = arguments.options.part;
  BuildResult result = build_cache(arguments.source, arguments.cache, arguments.options, progress);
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

void add_source_options(CLI::App& app, SourceOptions& source) {
  const auto set_format = [&source](const std::string& word) {
    check_format(word, "--format");
    source.format = word;
  };
  app.add_option_function<std::string>("--format", set_format,
                                       "SOURCE's layout. Default: recognised")
      ->type_name(fmt::format("{}", fmt::join(source_formats(), "|")));
  add_path(app, "--images", source.images,
           "Where the images are. In a pattern, {} marks the part of the name that a mask or a row "
           "shares")
      ->type_name("DIR|PATTERN");
  add_path(app, "--masks", source.masks, "Where the masks are, such as 'gt/{}_mask.png'")
      ->type_name("DIR|PATTERN");
  add_path(app, "--labels", source.labels, "The label file, or the folder of label files")
      ->type_name("FILE|DIR");
  add_path(app, "--splits", source.splits,
           "Lists such as train.txt. In a pattern, {} marks the split's name")
      ->type_name("DIR|PATTERN");
  auto* colors =
      add_path(app, "--mask-colors", source.mask_colors,
               "A CSV of name,r,g,b for colour-coded masks, or auto to number their colours")
          ->type_name("FILE|auto");
  add_count(app, "--mask-threshold", source.mask_threshold, UINT16_MAX,
            "A mask's grey levels from N up become 1, and the others 0")
      ->excludes(colors);
  add_path(app, "--path-column", source.path_column, "The heading of a table's image paths or ids")
      ->type_name("NAME");
  add_path(app, "--label-column", source.label_column, "The heading of its labels, or several")
      ->type_name("NAME,...");
  add_path(app, "--split-column", source.split_column, "The heading of its splits")
      ->type_name("NAME");
  add_path(app, "--label-separator", source.label_separator,
           "What stands between several labels in one cell")
      ->type_name("TEXT");
  add_choice<LabelType>(app, "--label-type", source.label_type,
                        "What a table's labels are. Default: found from their values");
  add_choice<ClassOrder>(app, "--class-order", source.class_order,
                         "Default: text, where 10 comes before 2");
}

void add_pixel_options(CLI::App& app, PixelOptions& pixels) {
  auto* short_side = add_count(app, "--short-side", pixels.short_side, kMaxSquare,
                               "Resize to this short side, keeping the shape");
  auto* long_side = add_count(app, "--long-side", pixels.long_side, kMaxSide,
                              "Resize to this long side, keeping the shape");
  long_side->excludes(short_side);
  app.add_option_function<std::string>(
         "--size", [&pixels](const std::string& text) { pixels.size = parse_size(text); },
         "Stretch to this width and height")
      ->type_name("WxH")
      ->excludes(short_side)
      ->excludes(long_side);
  add_choice<ResizeFilter>(app, "--interpolation", pixels.interpolation,
                           "Default: area, the only one that antialiases");
  auto* channels =
      add_choice<Channels>(app, "--channels", pixels.channels,
                           "Default: rgb, but a raster keeps its bands. all also keeps alpha");
  app.add_option_function<std::string>(
         "--bands", [&pixels](const std::string& text) { pixels.bands = parse_bands(text); },
         "Store these bands in this order, counting from 1")
      ->type_name("N,N,...")
      ->excludes(channels);
  add_choice<Background>(app, "--background", pixels.background,
                         "What shows through transparent pixels. Default: alpha is dropped");
  const auto set_nodata = [&pixels](const std::string& text) {
    pixels.nodata = parse_nodata(text);
    if (!pixels.nodata) {
      reject("--nodata must be a number or nan, not {}", quote(text));
    }
  };
  app.add_option_function<std::string>("--nodata", set_nodata,
                                       "Rewrite each file's nodata pixels to V, and record it")
      ->type_name("V");
  const auto set_dtype = [&pixels](const std::string& word) {
    if (word != "uint8" && word != "uint16" && word != "float32") {
      reject("--dtype must be uint8, uint16 or float32, not {}", quote(word));
    }
    pixels.dtype = parse_name<DType>(word, "--dtype");
  };
  app.add_option_function<std::string>("--dtype", set_dtype, "Default: the files' own depth")
      ->type_name("uint8|uint16|float32");
  const auto set_limit = [&pixels](std::string_view text) {
    pixels.max_pixels = parse_number<std::int64_t>(text);
    if (pixels.max_pixels.value_or(0) < 1) {
      reject("--max-pixels must be a whole number above 0, not {}", quote(text));
    }
  };
  app.add_option_function<std::string>(
         "--max-pixels", set_limit,
         "Refuse larger images. Default: 268435456, and more for a TIFF that is not resized")
      ->type_name("N");
}

}  // namespace

Command add_build(CLI::App& program) {
  CLI::App& app = *program.add_subcommand("build", "Compile a dataset into a cache");
  app.footer(kBuildFooter);
  const auto arguments = std::make_shared<BuildArguments>();
  BuildOptions& options = arguments->options;
  options.jobs = usable_cores();
  add_path(app, "SOURCE", arguments->source, "The dataset's folder, or the file that describes it");
  add_path(app, "CACHE", arguments->cache, "A new or empty folder, or a cache to update");
  add_source_options(app, options.source);
  add_pixel_options(app, options.pixels);
  std::string codecs;
  for (const Codec codec : kAllCodecs) {
    codecs += fmt::format("{}{} is {}", codecs.empty() ? "" : "; ", name_of(codec),
                          type_of(codec).summary);
  }
  add_choice<Codec>(app, "--codec", options.codec, codecs);
  const auto* quality = add_count(app, "--quality", options.quality, kBestQuality,
                                  "For --codec jpeg, from 1 to 100. Default: 90");
  const auto set_tile = [&options](const std::string& text) {
    Field field = fields::image("");
    field.tile = options.tile = parse_count(text, kMaxSide, "--tile");
    check_field(field);
  };
  app.add_option_function<std::string>(
         "--tile", set_tile,
         "Cut images and masks into squares, for reading windows. Default: large TIFFs")
      ->type_name("N");
  add_choice<OnError>(app, "--on-error", options.on_error,
                      "What an unreadable file or a bad label does. Default: fail");
  add_count(app, "--jobs", options.jobs, kMaxJobs,
            "Images decoded at once. Default: the usable cores");
  app.add_flag("--prune", options.prune, "Remove the shards of earlier builds");
  app.add_flag("--overwrite", options.overwrite, kOverwriteHelp);
  auto* estimate =
      app.add_flag("--dry-run", arguments->dry_run, "Only estimate each codec's size and time");
  app.add_option_function<std::string>(
         "--part", [&options](const std::string& text) { options.part = parse_part(text); },
         "Compile one of N parts, for `dlcache merge`. K counts from 0")
      ->type_name("K/N")
      ->excludes(estimate);
  app.add_flag("--quiet", arguments->quiet, "Show no progress or notices");
  const auto run = [arguments, quality] {
    const Codec codec = arguments->options.codec;
    if (!is_lossy(codec) && quality->count() > 0) {
      reject("--quality needs --codec jpeg, since the other codecs are lossless");
    }
    if (const DType dtype = arguments->options.pixels.dtype.value_or(DType::uint8);
        !serves(codec, fields::image("", dtype))) {
      reject("--codec {} cannot hold --dtype {}. Use --codec packed", name_of(codec),
             name_of(dtype));
    }
    if (const PixelOptions& pixels = arguments->options.pixels;
        pixels.background && (pixels.channels == Channels::all || !pixels.bands.empty())) {
      reject(
          "--background cannot go with --channels all or --bands, which keep a file's own values");
    }
    if (arguments->options.part && arguments->options.prune) {
      reject("a part leaves the cache as it is, so give --prune to `dlcache merge`");
    }
    SourceOptions& source = arguments->options.source;
    try {
      source = with_absolute_paths(source, arguments->source);
    } catch (const Refusal& refusal) {
      throw Error(with_commands(refusal, arguments->source, arguments->cache, arguments->options,
                                arguments->dry_run ? " --dry-run" : ""));
    }
    Progress progress(arguments->quiet, "images");
    return arguments->dry_run ? dry_run(*arguments, progress) : build(*arguments, progress);
  };
  return {&app, run};
}

}  // namespace dlcache::cli

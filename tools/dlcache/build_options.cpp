#include "build_options.hpp"

#include "arguments.hpp"
#include "decode/nodata.hpp"

namespace dlcache::cli {
namespace {

constexpr int kMaxSquare = 16384;
static_assert(std::int64_t{kMaxSquare} * kMaxSquare == kMaxPixels);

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

}  // namespace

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
  add_path(app, "--depth", source.depth, "Where the depth maps are, whose values are kept exactly")
      ->type_name("DIR|PATTERN");
  add_path(app, "--targets", source.targets,
           "Where the target images are, which are a whole number of times as large as the images")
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
  add_path(app, "--image-column", source.image_column, "The Parquet column that holds the images")
      ->type_name("NAME");
  add_path(app, "--mask-column", source.mask_column, "The one that holds their masks")
      ->type_name("NAME");
  add_choice<BoxFormat>(app, "--box-format", source.box_format,
                        "What the four numbers of its boxes are")
      ->type_name("[relative-]xyxy|xywh|cxcywh");
  const auto set_fps = [&source](const std::string& text) {
    source.fps = to_number(text);
    if (source.fps.value_or(0) <= 0) {
      reject("--fps must be a number above 0, not {}", quote(text));
    }
  };
  auto* fps = app.add_option_function<std::string>(
                     "--fps", set_fps, "Keep at most this many of a video's frames each second")
                  ->type_name("RATE");
  add_count(app, "--frame-step", source.frame_step, INT_MAX, "Keep every Nth frame of a video")
      ->excludes(fps);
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

}  // namespace dlcache::cli

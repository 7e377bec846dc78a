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

void add_layout_options(CLI::App& app, SourceOptions& source) {
  start_group(app, "Layout of the dataset");
  const auto set_format = [&source](const std::string& word) {
    check_format(word, "--format");
    source.format = word;
  };
  app.add_option_function<std::string>(
         "--format", set_format,
         fmt::format("Read SOURCE in this layout, and skip the check for labels that the layout "
                     "does not use. By default, the layout is detected. The layouts are `{}`.",
                     fmt::join(source_formats(), "`, `")))
      ->type_name("LAYOUT");
  add_path(app, "--images", source.images,
           "The folder that contains the images, or a pattern such as `'raw/{}.jpg'`. In a "
           "pattern, `{}` marks the part of the path that an image has in common with its mask, "
           "label file or table row, and `*` matches anything within one name. Quote a pattern so "
           "that the shell does not expand it. A relative path can start from the working "
           "directory or from SOURCE. By default, dlcache looks for the images in SOURCE.")
      ->type_name("DIR|PATTERN");
  add_path(app, "--masks", source.masks,
           "The folder that contains the segmentation masks, or a pattern such as "
           "`'gt/{}_mask.png'`. By default, dlcache looks for masks in SOURCE.")
      ->type_name("DIR|PATTERN");
  add_path(app, "--depth", source.depth,
           "The folder that contains a depth map for each image, or a pattern. The values are "
           "stored exactly, in the field `depth`. Depth maps are read only with this option.")
      ->type_name("DIR|PATTERN");
  add_path(
      app, "--targets", source.targets,
      "The folder that contains a target image for each image, or a pattern, as for denoising or "
      "super-resolution. Every target must be the same whole multiple of its image's size, such as "
      "1 or 4. Targets are stored in the field `target`, and are read only with this option.")
      ->type_name("DIR|PATTERN");
  add_path(app, "--labels", source.labels,
           "The annotation file or table, or the folder of label files. By default, dlcache looks "
           "for labels in SOURCE.")
      ->type_name("FILE|DIR");
  add_path(app, "--splits", source.splits,
           "The files that assign images to splits. Pass a folder of lists such as `train.txt`, a "
           "table with a `split` column, or a pattern such as `'lists/{}_fold1.txt'`, where `{}` "
           "marks the split's name. By default, dlcache looks for such lists in SOURCE.")
      ->type_name("DIR|FILE|PATTERN");
  add_choice<ClassOrder>(
      app, "--class-order", source.class_order,
      "How class names are sorted before they are numbered. The default is `text`, which puts 10 "
      "before 2, as torchvision does. `numeric` puts 2 before 10.");
}

void add_mask_options(CLI::App& app, SourceOptions& source) {
  start_group(app, "Masks");
  auto* colors =
      add_path(
          app, "--mask-colors", source.mask_colors,
          "Convert colour-coded masks to class indices. Pass a colour table, such as a CSV file "
          "with the columns `name,r,g,b`, whose classes are numbered in order. Or pass `auto` to "
          "number all the colours in the masks, up to 256, in the order of their `#rrggbb` codes. "
          "With `auto`, every build decodes every mask, and a new colour can renumber the others. "
          "By default, dlcache uses a colour table that it finds in the dataset.")
          ->type_name("FILE|auto");
  add_count(
      app, "--mask-threshold", source.mask_threshold, UINT16_MAX,
      "Convert masks to 0 and 1. A pixel becomes 1 if its brightest channel and its alpha are both "
      "at least N. Use 128 for black and white masks that are JPEG files or have soft edges.")
      ->excludes(colors);
}

void add_table_options(CLI::App& app, SourceOptions& source) {
  start_group(app, "Tables and Parquet files");
  add_path(
      app, "--path-column", source.path_column,
      "The table column that contains the image paths or ids. Pass its heading, or its number "
      "counting from 1. By default, dlcache uses the column whose values match the image files.")
      ->type_name("NAME");
  add_path(app, "--label-column", source.label_column,
           "The column that contains the labels, or several columns separated by commas. By "
           "default, dlcache uses a column with a heading such as `label` or `class`, or else the "
           "only column that could be a label.")
      ->type_name("NAME,...");
  add_path(app, "--split-column", source.split_column,
           "The column that contains each row's split. By default, dlcache uses a column with a "
           "heading such as `split` or `is_train`, or one that contains only split names.")
      ->type_name("NAME");
  add_path(app, "--label-separator", source.label_separator,
           "The text that separates several labels in one cell, such as `';'`. By default, it is "
           "detected from the cells.")
      ->type_name("TEXT");
  add_choice<LabelType>(app, "--label-type", source.label_type,
                        "How to store the labels. `class` stores one class index, `multi` stores a "
                        "0 or 1 for each class, and `real` stores numbers for regression. `none` "
                        "stores no label, and keeps every column as a plain field. By default, the "
                        "type is inferred from the values, and whole numbers count as classes.");
  add_path(app, "--image-column", source.image_column,
           "The Parquet column that contains the images. By default, it is detected from the "
           "columns' types and contents.")
      ->type_name("NAME");
  add_path(app, "--mask-column", source.mask_column,
           "The Parquet column that contains the masks. By default, dlcache uses a second image "
           "column with a name such as `mask`, `label` or `annotation`.")
      ->type_name("NAME");
  add_choice<BoxFormat>(
      app, "--box-format", source.box_format,
      "The meaning of a box's four numbers in a Parquet file. `xyxy` is two corners, `xywh` is the "
      "top left corner and the size, and `cxcywh` is the centre and the size. Add the prefix "
      "`relative-` if the numbers are fractions of the image's size. There is no default, because "
      "the files do not record the format.")
      ->type_name("[relative-]xyxy|xywh|cxcywh");
}

void add_video_options(CLI::App& app, SourceOptions& source) {
  start_group(app, "Videos");
  const auto set_fps = [&source](const std::string& text) {
    source.fps = to_number(text);
    if (source.fps.value_or(0) <= 0) {
      reject("--fps must be a number above 0, not {}", quote(text));
    }
  };
  auto* fps = app.add_option_function<std::string>(
                     "--fps", set_fps,
                     "Keep at most this many frames for each second of video. The first frame of "
                     "each period is kept, according to the frames' timestamps, and no frame is "
                     "repeated. By default, every frame is kept.")
                  ->type_name("RATE");
  add_count(app, "--frame-step", source.frame_step, INT_MAX,
            "Keep the frames 0, N, 2N and so on of each video. By default, every frame is kept.")
      ->excludes(fps);
}

void add_size_options(CLI::App& app, PixelOptions& pixels) {
  start_group(app, "Image size");
  auto* short_side =
      add_count(app, "--short-side", pixels.short_side, kMaxSquare,
                "Resize each image so that its short side is N pixels, keeping the aspect ratio. "
                "Smaller images are scaled up. The long side is capped at 32 times N, so a very "
                "thin image stays small. Without a size option, images keep their original size.");
  auto* long_side = add_count(app, "--long-side", pixels.long_side, kMaxSide,
                              "Resize each image so that its long side is N pixels, keeping the "
                              "aspect ratio. Smaller images are scaled up.");
  long_side->excludes(short_side);
  app.add_option_function<std::string>(
         "--size", [&pixels](const std::string& text) { pixels.size = parse_size(text); },
         "Resize each image to exactly this width and height, such as `640x480`, without keeping "
         "the aspect ratio.")
      ->type_name("WxH")
      ->excludes(short_side)
      ->excludes(long_side);
  add_choice<ResizeFilter>(
      app, "--interpolation", pixels.interpolation,
      "The filter for resizing. The default is `area`, which is the only one that antialiases, and "
      "which scales up as `bilinear` does. `area`, `bilinear`, `bicubic` and `lanczos` match "
      "OpenCV's filters, although `area` can differ by one level on 8-bit images.");
  const auto set_limit = [&pixels](std::string_view text) {
    pixels.max_pixels = parse_number<std::int64_t>(text);
    if (pixels.max_pixels.value_or(0) < 1) {
      reject("--max-pixels must be a whole number above 0, not {}", quote(text));
    }
  };
  app.add_option_function<std::string>(
         "--max-pixels", set_limit,
         "Treat an image with more than N pixels as unreadable. The default is 268435456, which is "
         "16384 x 16384. A large TIFF that is not resized has a higher default limit.")
      ->type_name("N");
}

void add_value_options(CLI::App& app, PixelOptions& pixels) {
  start_group(app, "Channels and pixel values");
  auto* channels =
      add_choice<Channels>(app, "--channels", pixels.channels,
                           "The channels to store. `all` keeps each file's own channels, including "
                           "alpha. By default, ordinary images are converted to `rgb`, and rasters "
                           "such as multispectral TIFFs keep all their bands.");
  app.add_option_function<std::string>(
         "--bands", [&pixels](const std::string& text) { pixels.bands = parse_bands(text); },
         "Store only these bands, in this order, such as `4,3,2`. Bands count from 1.")
      ->type_name("N,N,...")
      ->excludes(channels);
  add_choice<Background>(app, "--background", pixels.background,
                         "Blend transparent images over this colour. By default, the alpha channel "
                         "is dropped. It cannot be combined with `--channels all` or `--bands`.");
  const auto set_nodata = [&pixels](const std::string& text) {
    pixels.nodata = parse_nodata(text);
    if (!pixels.nodata) {
      reject("--nodata must be a number or nan, not {}", quote(text));
    }
  };
  app.add_option_function<std::string>(
         "--nodata", set_nodata,
         "Replace each file's own nodata value with V, which is a number or `nan`, and record V in "
         "the cache's metadata. Valid pixels that equal V then count as missing too, so choose a "
         "value that the data does not use.")
      ->type_name("V");
  const auto set_dtype = [&pixels](const std::string& word) {
    if (word != "uint8" && word != "uint16" && word != "float32") {
      reject("--dtype must be uint8, uint16 or float32, not {}", quote(word));
    }
    pixels.dtype = parse_name<DType>(word, "--dtype");
  };
  app.add_option_function<std::string>(
         "--dtype", set_dtype,
         "The data type of the stored pixels. `uint8` keeps the high byte of 16-bit files, "
         "`uint16` multiplies 8-bit values by 257, and `float32` keeps the values of any file. By "
         "default, the files' own type is kept, and the build fails if their types differ.")
      ->type_name("uint8|uint16|float32");
}

}  // namespace

void add_source_options(CLI::App& app, SourceOptions& source) {
  add_layout_options(app, source);
  add_mask_options(app, source);
  add_table_options(app, source);
  add_video_options(app, source);
}

void add_pixel_options(CLI::App& app, PixelOptions& pixels) {
  add_size_options(app, pixels);
  add_value_options(app, pixels);
}

}  // namespace dlcache::cli

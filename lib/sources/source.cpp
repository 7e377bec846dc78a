#include "sources/source.hpp"

#include "sources/class_folders.hpp"
#include "sources/layouts/layouts.hpp"
#include "sources/paths.hpp"

namespace dlcache {
namespace {

struct Layout {
  SourceFormat format;
  std::vector<Path> (*find)(const Path&);
  void (*read)(const Request&, Listing&);
  /// What `find` looks for in a folder.
  std::string_view sign;
};

/// Of several that fit, the first is read.
constexpr std::array kLayouts = {
    Layout{SourceFormat::deeplabcut, find_deeplabcut, read_deeplabcut,
           "a config.yaml beside labeled-data"},
    Layout{SourceFormat::yolo, find_yolo, read_yolo, "a data.yaml with `train` and `names`"},
    Layout{SourceFormat::coco, find_coco, read_coco, "a JSON file with images and annotations"},
    Layout{SourceFormat::voc, find_voc, read_voc, "an XML file for each image"},
    Layout{SourceFormat::masks, find_masks, read_masks, "the folders images and masks"},
    Layout{SourceFormat::csv, find_csv, read_csv, "a CSV file with the columns path and label"},
    Layout{SourceFormat::frames, find_frames, read_frames, "a folder for each sequence"},
};

/// "." and ".." are resolved as the system does, but a link keeps its name unless ".." follows it.
Path absolute_path(const Path& path) {
  Path plain;
  for (const Path& part : std::filesystem::absolute(path)) {
    if (part == "..") {
      plain = std::filesystem::weakly_canonical(plain).parent_path();
    } else if (part != "." && !part.empty()) {
      plain /= part;
    }
  }
  return plain;
}

void check_options(SourceFormat format, const SourceOptions& options) {
  using enum SourceFormat;
  const bool has_masks = format == masks || format == frames;
  if (options.images && format != coco && format != voc && format != csv && !has_masks) {
    reject(
        "--images is for the formats coco, voc, masks, csv and frames, but the source is read as "
        "{}",
        name_of(format));
  }
  if (options.mask_colors && !has_masks) {
    reject("--mask-colors is for --format masks or frames, but the source is read as {}",
           name_of(format));
  }
}

std::unique_ptr<Listing> read_layout(const Layout& layout, const Request& request) {
  check_options(layout.format, request.options);
  auto listing = std::make_unique<Listing>();
  listing->summary().format = layout.format;
  listing->root = is_folder(request.path) ? request.path : folder_of(request.path);
  layout.read(request, *listing);
  listing->finish();
  if (listing->items.empty()) {
    fail("found no images for {}", listing->summary().description);
  }
  return listing;
}

/// Nothing if no annotated layout fits.
std::unique_ptr<Listing> recognise(Request request) {
  std::unique_ptr<Listing> listing;
  for (const Layout& layout : kLayouts) {
    request.found = layout.find(request.path);
    if (request.found.empty()) {
      continue;
    }
    if (!listing) {
      listing = read_layout(layout, request);
    } else if (is_folder(request.path)) {
      listing->summary().notices.push_back(fmt::format(
          "the folder also has {}, which --format {} reads", layout.sign, name_of(layout.format)));
    }
  }
  return listing;
}

std::unique_ptr<Listing> read_as(const Layout& layout, Request request) {
  const bool masks = layout.format == SourceFormat::masks;
  const bool wants_folder =
      masks || layout.format == SourceFormat::voc || layout.format == SourceFormat::frames;
  const bool folder = is_folder(request.path);
  if (wants_folder && !folder) {
    fail("--format {} needs a folder, and {} is not one", name_of(layout.format),
         quote(request.path.native()));
  }
  request.found = folder ? layout.find(request.path) : std::vector{request.path};
  if (request.found.empty() && wants_folder && (!masks || request.options.images)) {
    request.found = {request.path};
  }
  if (request.found.empty()) {
    fail("--format {} needs {}, and found none in {}. {}", name_of(layout.format), layout.sign,
         quote(request.path.native()),
         masks ? "Or give the masks' folder as SOURCE, and the images' with --images"
               : "Give the file itself as SOURCE");
  }
  return read_layout(layout, request);
}

}  // namespace

std::unique_ptr<Source> open_source(const Path& path, const SourceOptions& options,
                                    const Tick& tick) {
  std::error_code error;
  const bool folder = std::filesystem::is_directory(path, error);
  if (error) {
    fail("cannot read images from {}: {}", quote(path.native()), error.message());
  }
  Request request{absolute_path(path), {}, options, tick};
  if (options.images) {
    if (!is_folder(*options.images)) {
      fail("--images needs a folder, and {} is not one", quote(options.images->native()));
    }
    request.options.images = absolute_path(*options.images);
  }
  if (!options.format) {
    if (auto listing = recognise(request)) {
      return listing;
    }
  }
  for (const Layout& layout : kLayouts) {
    if (options.format == layout.format) {
      return read_as(layout, request);
    }
  }
  if (!folder) {
    fail("cannot read images from {}: it is not a folder{}", quote(path.native()),
         options.format ? "" : ", nor a YAML, JSON or CSV file. If it is one, give its --format");
  }
  check_options(options.format.value_or(SourceFormat::classes), options);
  return open_class_folders(request.path, options, tick);
}

}  // namespace dlcache

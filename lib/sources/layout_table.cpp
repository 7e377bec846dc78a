#include "sources/layout_table.hpp"

#include <fmt/ranges.h>

#include "sources/class_folders.hpp"
#include "sources/layouts/layouts.hpp"
#include "sources/paths.hpp"
#include "sources/split_lists.hpp"

namespace dlcache {
namespace {

using enum SourceFormat;

constexpr std::array kLayouts = {
    Layout{deeplabcut, find_deeplabcut, read_deeplabcut, "a config.yaml beside labeled-data"},
    Layout{yolo, find_yolo, read_yolo, "a data.yaml, or a text file of boxes for each image"},
    Layout{labelme, find_labelme, read_labelme, "a JSON file of shapes for each image"},
    Layout{coco, find_coco, read_coco, "a JSON file with images and annotations"},
    Layout{voc, find_voc, read_voc, "an XML file for each image"},
    Layout{cvat, find_cvat, read_cvat, "an XML file that CVAT exported"},
    Layout{masks, find_masks, read_masks, "a mask for each image"},
    Layout{csv, find_csv, read_csv, "a table or list that names the images"},
    Layout{frames, find_frames, read_frames, "a folder for each sequence"},
};

std::unique_ptr<Listing> read_forced(const Layout& layout, Request request) {
  const SourceOptions& options = request.options;
  const SourceFormat format = layout.format;
  const bool wants_folder = format == masks || format == voc || format == frames;
  const bool folder = is_folder(request.path);
  if (wants_folder && !folder) {
    fail("--format {} needs a folder, and {} is not one", name_of(format),
         quote(request.path.native()));
  }
  if (options.labels && !is_folder(*options.labels)) {
    request.found = {*options.labels};
  } else {
    request.found = folder ? find_layout(layout, request) : std::vector{request.path};
  }
  const bool described = options.images || options.masks || options.labels;
  const bool one_file_each = format == masks || format == yolo || format == labelme;
  if (request.found.empty() &&
      (format == voc || format == frames || (one_file_each && described))) {
    request.found = {options.labels.value_or(request.path)};
  }
  if (request.found.empty()) {
    fail("--format {} needs {}, and found none in {}. {}", name_of(format), layout.sign,
         quote(options.labels.value_or(request.path).native()),
         format == masks ? "Say where they are with --images and --masks"
                         : "Say where it is with --labels");
  }
  return read_layout(layout, request);
}

}  // namespace

std::span<const Layout> layouts() { return kLayouts; }

void check_options(SourceFormat format, const SourceOptions& options) {
  const auto check = [&](bool given, const char* flag,
                         std::initializer_list<SourceFormat> formats) {
    if (given && std::ranges::count(formats, format) == 0) {
      std::vector<std::string_view> names;
      std::ranges::transform(formats, std::back_inserter(names), name_of<SourceFormat>);
      reject("{} is for --format {}, but the source is read as {}", flag, fmt::join(names, ", "),
             name_of(format));
    }
  };
  if ((options.images && format == deeplabcut) || (options.splits && format == frames)) {
    reject("{} does not apply, since the source is read as {}",
           format == frames ? "--splits" : "--images", name_of(format));
  }
  check(options.masks.has_value(), "--masks", {masks, frames});
  check(options.mask_colors.has_value(), "--mask-colors", {masks, frames});
  check(options.mask_threshold.has_value(), "--mask-threshold", {masks, frames});
  check(options.labels.has_value(), "--labels", {yolo, coco, voc, labelme, cvat, csv});
  check(options.path_column.has_value(), "--path-column", {csv});
  check(options.label_column.has_value(), "--label-column", {csv});
  check(options.split_column.has_value(), "--split-column", {csv});
  check(options.label_separator.has_value(), "--label-separator", {csv});
  check(options.label_type.has_value(), "--label-type", {csv});
}

std::vector<Path> find_layout(const Layout& layout, const Request& request) {
  const std::optional<Path>& labels = request.options.labels;
  if (labels && !is_folder(*labels)) {
    Request of_file = request;
    of_file.path = *labels;
    return layout.find(of_file);
  }
  std::vector<Path> found = layout.find(request);
  std::erase_if(found, [&](const Path& path) { return labels && !is_inside(path, *labels); });
  return found;
}

std::unique_ptr<Listing> read_layout(const Layout& layout, const Request& request) {
  check_options(layout.format, request.options);
  auto listing = std::make_unique<Listing>();
  SourceSummary& summary = listing->summary();
  summary.format = layout.format;
  summary.options = request.options;
  summary.options.format = layout.format;
  listing->root = is_folder(request.path) ? request.path : folder_of(request.path);
  layout.read(request, *listing);
  if (layout.format != frames && (is_folder(request.path) || request.options.splits)) {
    apply_split_lists(request, *listing);
  }
  listing->finish();
  if (listing->items.empty()) {
    fail("found no images for {}", summary.description);
  }
  return listing;
}

std::unique_ptr<Listing> with_split_lists(const Source& folders, const Request& request) {
  if (!may_have_split_lists(request)) {
    return nullptr;
  }
  auto listing = std::make_unique<Listing>();
  listing->summary() = folders.summary();
  listing->root = request.path;
  folders.for_each([&](SourceItem item) {
    request.tick();
    listing->items.push_back(std::move(item));
  });
  listing->summary().options.splits = apply_split_lists(request, *listing);
  const auto image_folders = listing->summary().image_folders;
  listing->finish();
  listing->summary().image_folders = image_folders;
  return listing;
}

std::unique_ptr<Source> read_as_told(Request request) {
  const SourceFormat format = request.options.format.value_or(classes);
  for (const Layout& layout : kLayouts) {
    if (format == layout.format) {
      auto listing = read_forced(layout, std::move(request));
      listing->forget_explained();
      return listing;
    }
  }
  if (!is_folder(request.path)) {
    fail("cannot read images from {}: it is not a folder", quote(request.path.native()));
  }
  check_options(format, request.options);
  auto folders = open_class_folders(request);
  return request.options.splits ? with_split_lists(*folders, request) : std::move(folders);
}

}  // namespace dlcache

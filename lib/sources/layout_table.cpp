#include "sources/layout_table.hpp"

#include <fmt/ranges.h>

#include "sources/class_folders.hpp"
#include "sources/paths.hpp"
#include "sources/split_lists.hpp"

namespace dlcache {
namespace {

Layout named(const char* name, Layout layout) {
  layout.name = name;
  return layout;
}

bool takes(const Layout& layout, std::string_view flag) {
  return std::ranges::count(layout.options, flag) > 0;
}

/// The options that each source of records takes.
const std::map<std::string, std::vector<std::string_view>>& flags_of_record_sources() {
  static const std::map<std::string, std::vector<std::string_view>> all = {
      {kWebDatasetFormat, {"--label-column", "--mask-threshold"}},
      {kParquetFormat,
       {"--image-column", "--mask-column", "--label-column", "--box-format", "--mask-threshold"}},
      {kVideoFormat, {"--fps", "--frame-step"}},
      {kPythonFormat,
       {"--image-column", "--mask-column", "--label-column", "--box-format", "--mask-threshold"}},
  };
  return all;
}

std::unique_ptr<Listing> read_forced(const Layout& layout, Request request) {
  const SourceOptions& options = request.options;
  const std::string_view format = layout.name;
  const bool folder = is_folder(request.path);
  if (layout.needs_folder && !folder) {
    fail("--format {} needs a folder, but {} is not a folder", format,
         quote(request.path.native()));
  }
  if (options.labels && !is_folder(*options.labels)) {
    request.found = {*options.labels};
  } else {
    request.found = folder ? find_layout(layout, request) : std::vector{request.path};
  }
  const bool described = options.images || options.masks || options.labels;
  using enum Layout::IfNotFound;
  if (request.found.empty() && (layout.if_not_found == read ||
                                (layout.if_not_found == read_if_paths_are_given && described))) {
    request.found = {options.labels.value_or(request.path)};
  }
  if (request.found.empty()) {
    const char* advice = takes(layout, "--labels") ? ". Pass the location with --labels" : "";
    fail("--format {} needs {}, but none was found in {}{}", format, layout.sign,
         quote(options.labels.value_or(request.path).native()),
         takes(layout, "--masks") ? ". Pass the locations with --images and --masks" : advice);
  }
  return read_layout(layout, request);
}

}  // namespace

const std::vector<Layout>& layouts() {
#define DLCACHE_NAMED_LAYOUT(name) named(#name, name##_layout()),
  static const std::vector<Layout> all = {DLCACHE_LAYOUTS(DLCACHE_NAMED_LAYOUT)};
  return all;
}

std::vector<std::string> source_formats() {
  std::vector<std::string> names = {kClassesFormat, kSplitsFormat, kImagesFormat};
  std::ranges::transform(layouts(), std::back_inserter(names), &Layout::name);
  names.insert(names.end(), {kWebDatasetFormat, kParquetFormat, kVideoFormat});
  return names;
}

void check_format(const std::string& format, std::string_view what) {
  if (const auto names = source_formats(); std::ranges::count(names, format) == 0) {
    reject("{} must be one of {}, not {}", what, quote_all(names, names.size()), quote(format));
  }
}

void check_options(const std::string& format, const SourceOptions& options) {
  const auto own = std::ranges::find(layouts(), format, &Layout::name);
  const auto check = [&](const auto& given, std::string_view flag) {
    const bool is_usual = flag == "--images" || flag == "--splits";
    const auto records = flags_of_record_sources().find(format);
    const bool of_folders = own == layouts().end() ? is_usual : takes(*own, flag);
    if (!given || (records == flags_of_record_sources().end() ? of_folders
                                                              : is_among(records->second, flag))) {
      return;
    }
    if (is_usual) {
      reject("{} cannot be used, because the source is read as --format {}", flag, format);
    }
    std::vector<std::string_view> names;
    for (const Layout& layout : layouts()) {
      if (takes(layout, flag)) {
        names.emplace_back(layout.name);
      }
    }
    for (const auto& [name, flags] : flags_of_record_sources()) {
      if (is_among(flags, flag) && name != kPythonFormat) {
        names.emplace_back(name);
      }
    }
    reject("{} applies only to --format {}, but the source is read as --format {}", flag,
           fmt::join(names, ", "), format);
  };
  check(options.images, "--images");
  check(options.splits, "--splits");
  check(options.masks, "--masks");
  check(options.depth, "--depth");
  check(options.targets, "--targets");
  check(options.mask_colors, "--mask-colors");
  check(options.mask_threshold, "--mask-threshold");
  check(options.labels, "--labels");
  check(options.path_column, "--path-column");
  check(options.label_column, "--label-column");
  check(options.split_column, "--split-column");
  check(options.label_separator, "--label-separator");
  check(options.label_type, "--label-type");
  walk_record_options(
      options, [&](const char* name, const auto& given) { check(given, option_flag(name)); });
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
  check_options(layout.name, request.options);
  auto listing = std::make_unique<Listing>();
  SourceSummary& summary = listing->summary();
  summary.format = layout.name;
  summary.options = request.options;
  summary.options.format = layout.name;
  listing->root = is_folder(request.path) ? request.path : folder_of(request.path);
  layout.read(request, *listing);
  if (takes(layout, "--splits") && (is_folder(request.path) || request.options.splits)) {
    apply_split_lists(request, *listing);
  }
  listing->keeps_order = layout.keeps_order;
  listing->finish();
  if (listing->items.empty()) {
    fail("found no images in {} when reading it with --format {}", quote(request.path.native()),
         layout.name);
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
    request.heartbeat();
    listing->items.push_back(std::move(item));
  });
  listing->summary().options.splits = apply_split_lists(request, *listing);
  const auto image_folders = listing->summary().image_folders;
  listing->finish();
  listing->summary().image_folders = image_folders;
  return listing;
}

std::unique_ptr<Source> read_with_format(Request request) {
  const std::string format = request.options.format.value_or(kClassesFormat);
  for (const Layout& layout : layouts()) {
    if (format == layout.name) {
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

// COCO JSON: one file for each split, with its images, categories and annotations.
#include <set>
#include <utility>

#include "base/mapping.hpp"
#include "sources/layouts/coco_file.hpp"
#include "sources/layouts/image_search.hpp"
#include "sources/layouts/layouts.hpp"
#include "sources/layouts/run_lengths.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

using Categories = std::map<std::int64_t, CocoCategory>;

bool looks_like_coco(const Path& path) {
  try {
    const File file = File::open_regular(path);
    const auto count_lists = [](std::string_view text) {
      return std::ranges::count_if(
          std::array{"\"images\"", "\"annotations\""},
          [&](const char* name) { return text.find(name) != std::string_view::npos; });
    };
    // For a file that will be refused, as too large or as UTF-16, its start is enough.
    std::array<std::byte, 4> start = {};
    if (file.read_at(0, start) < start.size() || file.size() > kLargestJsonFile ||
        std::ranges::count(start, std::byte{0}) > 0) {
      return count_lists(read_start(path)) > 0;
    }
    const Mapping mapping(file);
    return count_lists(text_of(mapping.bytes())) == 2;
  } catch (const Error& error) {
    check_storage(error);
    return false;
  }
}

Annotations annotate(const std::vector<CocoAnnotation>& all, const std::string& place,
                     FrameSize size) {
  Annotations labels;
  labels.place = place;
  std::size_t runs = 0;
  for (const CocoAnnotation& annotation : all) {
    if (runs += annotation.runs.size(); runs > kMostRunsInAll) {
      fail("{} {}: the image's masks have more than {} runs in all", place,
           annotation.instance.origin, kMostRunsInAll);
    }
  }
  for (const CocoAnnotation& annotation : all) {
    Instance& instance = labels.instances.emplace_back(annotation.instance);
    if (annotation.runs_size != FrameSize()) {
      try {
        if (annotation.runs_size != size) {
          fail("its mask is {}x{}, but the image is {}x{}", annotation.runs_size.width,
               annotation.runs_size.height, size.width, size.height);
        }
        instance.rings = trace_run_lengths(annotation.runs, size);
      } catch (const Error& error) {
        fail("{} {}: {}", place, instance.origin, error.what());
      }
    }
    if (!annotation.has_box) {
      instance.box = extent_of(instance);
    }
    if (annotation.short_polygons > 0) {
      labels.changes[Change::short_polygons_left_out] += annotation.short_polygons;
    }
  }
  return labels;
}

/// Replaces category ids with class numbers, and notes which fields the annotations need.
void resolve(CocoImage& image, const Categories& categories, const std::vector<std::int64_t>& ids,
             LabelKinds& kinds) {
  for (CocoAnnotation& annotation : image.annotations) {
    Instance& instance = annotation.instance;
    const auto category = categories.find(instance.category);
    if (category == categories.end()) {
      image.problem =
          fmt::format("{}: no category has the id {}", instance.origin, instance.category);
      return;
    }
    const std::size_t named = category->second.keypoints.size();
    if (named > 0 && !instance.keypoints.empty() && instance.keypoints.size() != named) {
      image.problem = fmt::format("{}: it has {} keypoints, but its category names {}",
                                  instance.origin, instance.keypoints.size(), named);
      return;
    }
    instance.category = std::ranges::lower_bound(ids, instance.category) - ids.begin();
    kinds.keypoints = std::max(kinds.keypoints, std::ssize(instance.keypoints));
    kinds.polygons =
        kinds.polygons || !instance.rings.empty() || annotation.runs_size != FrameSize();
  }
}

void name_keypoints(const Categories& categories, SourceSummary& summary) {
  std::vector<std::string> names;
  for (const auto& [id, category] : categories) {
    if (!names.empty() && !category.keypoints.empty() && category.keypoints != names) {
      summary.notices.emplace_back(
          "the categories name different keypoints, so the cache has no names for them, and no "
          "mirror twins");
      return;
    }
    names = names.empty() ? category.keypoints : names;
  }
  if (std::ssize(names) == summary.kinds.keypoints) {
    summary.number_lists["flip_index"] = mirror_twins(names);
    summary.name_lists["keypoint_names"] = std::move(names);
  }
}

struct SplitFile {
  std::string split;
  Path path;
  CocoFile content;
  NamedImages images;
};

SplitFile read_split_file(const std::string& split, const Path& path, const Request& request) {
  SplitFile file{split, path, read_coco_file(path, request.tick), {path, {}}};
  std::vector<ImageName>& names = file.images.names;
  for (const auto& [id, image] : file.content.images) {
    if (!image.name.empty()) {
      names.push_back({image.name, split_of_file(path).value_or(""), {}});
    }
  }
  if (names.empty() || file.content.categories.empty()) {
    fail("{} has no `{}`, which COCO's detection and keypoint files have", quote(path.native()),
         names.empty() ? "images" : "categories");
  }
  return file;
}

void add_images(SplitFile& file, std::span<const FoundImage> images, const Categories& categories,
                Listing& listing) {
  auto found = images.begin();
  const std::string place = quote(file.path.native()) + ", annotation";
  for (auto& [id, image] : file.content.images) {
    if (image.name.empty()) {
      listing.add_problem(
          file.path, fmt::format("{} {}: no image has the id {}", place,
                                 image.annotations.empty() ? image.problem
                                                           : image.annotations[0].instance.origin,
                                 excerpt(id)));
      continue;
    }
    resolve(image, categories, listing.summary().number_lists["category_ids"],
            listing.summary().kinds);
    SourceItem& item = listing.add(found->file, file.split);
    item.problem = image.problem.empty() ? found->problem : place + " " + image.problem;
    ++found;
    item.declared_size = image.size;
    item.image_id = parse_number<std::int64_t>(id).value_or(-1);
    item.annotations =
        [all = std::make_shared<const std::vector<CocoAnnotation>>(std::move(image.annotations)),
         place](FrameSize size) { return annotate(*all, place, size); };
  }
}

/// COCO's own download also has captions and keypoints for each split.
std::vector<Path> preferring_instances(std::vector<Path> files, Listing& listing) {
  const auto others = std::ranges::stable_partition(
      files, [](const Path& file) { return file.filename().native().starts_with("instances"); });
  if (others.size() < files.size()) {
    listing.notice_paths("passed over", others,
                         "JSON file(s), each of which can be given as SOURCE");
    files.erase(others.begin(), others.end());
  }
  return files;
}

std::vector<Path> json_files_in(const Path& path) {
  std::vector<Path> folders = split_folders(path);
  std::ranges::copy(folders_named(path, std::array{"annotations"}), std::back_inserter(folders));
  folders.push_back(path);
  std::vector<Path> files;
  for (const Path& folder : folders) {
    std::ranges::copy(files_in(folder, {".json"}), std::back_inserter(files));
  }
  return files;
}

}  // namespace

std::vector<Path> find_coco(const Request& request) {
  const Path& path = request.path;
  if (!is_folder(path)) {
    return extension_of(path) == ".json" ? std::vector{path} : std::vector<Path>();
  }
  std::vector<Path> files = json_files_in(path);
  std::erase_if(files, std::not_fn(looks_like_coco));
  return files;
}

void read_coco(const Request& request, Listing& listing) {
  std::vector<SplitFile> files;
  std::vector<std::string> names;
  Categories categories;
  std::int64_t annotations = 0;
  const auto chosen = listing.files_by_split(preferring_instances(request.found, listing));
  std::vector<Path> others = json_files_in(request.path);
  std::erase_if(others, [found = std::set(request.found.begin(), request.found.end())](
                            const Path& file) { return found.contains(file); });
  listing.notice_lost_splits(std::move(others), chosen);
  for (const auto& [split, path] : chosen) {
    const SplitFile& file = files.emplace_back(read_split_file(split, path, request));
    names.push_back(path.lexically_relative(listing.root));
    annotations += file.content.annotations;
    for (const auto& [id, category] : file.content.categories) {
      if (const CocoCategory& known = categories.try_emplace(id, category).first->second;
          known != category) {
        fail(
            "the category {} is {} in {}, but an earlier file has {} or other keypoints for it. "
            "Give the files the same categories",
            id, excerpt(category.name), quote(path.native()), excerpt(known.name));
      }
    }
  }
  if (annotations == 0) {
    fail("found no labels in the `annotations` of {}", quote_all(names));
  }
  SourceSummary& summary = listing.summary();
  summary.description = "COCO labels, from " + quote_all(names);
  summary.kinds.instances = true;
  summary.kinds.image_id = true;
  summary.kinds.tag = fields::array("crowd", DType::boolean, {kRagged}, true);
  for (const auto& [id, category] : categories) {
    summary.classes.push_back(category.name);
    summary.number_lists["category_ids"].push_back(id);
  }
  std::vector<NamedImages> lists;
  for (SplitFile& file : files) {
    lists.push_back(std::move(file.images));
    listing.explain(file.path);
  }
  const auto images = find_images(request, lists, listing);
  for (std::size_t i = 0; i < files.size(); ++i) {
    add_images(files[i], images[i], categories, listing);
  }
  name_keypoints(categories, summary);
}

}  // namespace dlcache

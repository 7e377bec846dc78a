// COCO JSON: one file for each split, with its images, categories and annotations.
#include <set>
#include <utility>

#include "sources/layouts/coco/coco_kinds.hpp"
#include "sources/layouts/coco/coco_labels.hpp"
#include "sources/layouts/image_search.hpp"
#include "sources/layouts/layout.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

struct SplitFile {
  std::string split;
  Path path;
  CocoFile content;
  NamedImages images;
};

SplitFile read_split_file(const LabelFile& labels, const Request& request) {
  const auto& [path, split] = labels;
  SplitFile file{
      split.empty() ? "train" : split, path, read_coco_file(path, request.heartbeat), {path, {}}};
  for (const auto& [id, image] : file.content.images) {
    if (!image.name.empty()) {
      file.images.names.push_back({image.name, split, {}});
    }
  }
  check_not_corners(path, file.content);
  return file;
}

/// Whether the search finds this file's images when it is read alone.
bool has_images(const Request& request, const SplitFile& file) {
  try {
    Listing unused;
    find_images(request, std::span(&file.images, 1), unused);
    return !file.images.names.empty();
  } catch (const Error& error) {
    check_storage(error);
    return false;
  }
}

/// A remedy for each file that can be read alone.
std::vector<Remedy> each_alone(const Request& request, std::span<const SplitFile> files) {
  std::vector<Remedy> remedies;
  for (const SplitFile& file : files) {
    if (file.content.annotations > 0 && has_images(request, file)) {
      remedies.insert(file.split == "train" ? remedies.end() : remedies.begin(),
                      only_labels(request, file.path));
    }
  }
  return remedies;
}

CocoCategories merge_categories(const Request& request, std::span<const SplitFile> files) {
  CocoCategories categories;
  for (const SplitFile& file : files) {
    if (file.images.names.empty() || file.content.categories.empty()) {
      fail("{} has no `{}`, which a COCO detection or keypoint file must have",
           quote(file.path.native()), file.images.names.empty() ? "images" : "categories");
    }
    for (const auto& [id, category] : file.content.categories) {
      if (const CocoCategory& known = categories.try_emplace(id, category).first->second;
          known != category) {
        fail_with(each_alone(request, files),
                  "category {} is {} in {}, but an earlier file calls it {} or lists different "
                  "keypoints for it. All the files must define the same categories",
                  id, excerpt(category.name), quote(file.path.native()), excerpt(known.name));
      }
    }
  }
  return categories;
}

/// COCO's download has the labels of every split, though people often fetch one split's images.
std::vector<std::vector<FoundImage>> find_all_images(const Request& request,
                                                     std::span<const SplitFile> files,
                                                     Listing& listing) {
  std::vector<NamedImages> lists;
  std::ranges::transform(files, std::back_inserter(lists), &SplitFile::images);
  try {
    return find_images(request, lists, listing);
  } catch (const Refusal& refusal) {
    if (files.size() == 1 || !refusal.remedies().empty()) {
      throw;
    }
    throw Refusal(refusal.what(), each_alone(request, files));
  }
}

/// Adds the files that only list a split's images, unless those images are absent.
void add_unlabelled(const Request& request, std::span<const LabelFile> lists,
                    std::vector<SplitFile>& files, Listing& listing) {
  std::vector<Path> read;
  std::vector<Path> absent;
  // COCO's test-dev repeats a part of its test split.
  std::set<std::pair<std::string, std::string>> seen;
  for (const LabelFile& labels : lists) {
    SplitFile file = read_split_file(labels, request);
    const auto is_repeat = [&](const std::string& name) {
      return seen.contains({file.split, name});
    };
    const bool present = has_images(request, file);
    (present ? read : absent).push_back(file.path);
    listing.explain(file.path);
    std::erase_if(file.content.images, [&](auto& image) { return is_repeat(image.second.name); });
    std::erase_if(file.images.names, [&](const ImageName& name) { return is_repeat(name.path); });
    if (present) {
      for (const ImageName& name : file.images.names) {
        seen.emplace(file.split, name.path);
      }
      files.push_back(std::move(file));
    }
  }
  listing.notice_paths("stored no boxes for the images of", read, "file", "without annotations");
  listing.notice_paths("ignored", absent, "file",
                       "with no annotations and no images in the source");
}

void add_images(SplitFile& file, std::span<const FoundImage> images,
                const CocoCategories& categories, Listing& listing) {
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
            listing.summary().fields);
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

/// A split's file that is empty or cut short is not recognised.
void notice_lost_splits(const Request& request, std::span<const SplitFile> files,
                        Listing& listing) {
  if (request.options.labels || !is_folder(request.path)) {
    return;
  }
  const auto dataset = [&](const Path& file) { return dataset_of(folder_of(file), request.path); };
  std::vector<Path> others = label_file_candidates(request, ".json");
  std::erase_if(others, [&](const Path& file) {
    const auto split = split_of_file(file);
    return !split || std::ranges::count(files, *split, &SplitFile::split) > 0 ||
           is_among(request.found, file.native()) || dataset(file) != dataset(files[0].path);
  });
  for (const Path& file : others) {
    if (!request.options.format && trimmed(read_start(file, 1024)).empty()) {
      fail_with({{"To read the other splits", {{"format", "coco"}}}},
                "{} should contain the labels of a split, but it is empty", quote(file.native()));
    }
  }
  listing.notice_paths("ignored", others, "file", "of other splits, in which no labels were found");
}

std::vector<Path> find_coco(const Request& request) {
  const Path& path = request.path;
  if (!is_folder(path)) {
    return extension_of(path) == ".json" ? std::vector{path} : std::vector<Path>();
  }
  std::vector<Path> files = label_file_candidates(request, ".json");
  std::erase_if(files, std::not_fn(looks_like_coco));
  return files;
}

void read_coco(const Request& request, Listing& listing) {
  const CocoChoice choice = choose_coco_files(request, listing);
  std::vector<SplitFile> files;
  std::vector<std::string> names;
  std::int64_t annotations = 0;
  for (const LabelFile& labels : choice.labelled) {
    annotations += files.emplace_back(read_split_file(labels, request)).content.annotations;
    names.push_back(labels.path.lexically_relative(listing.root));
    listing.explain(labels.path);
  }
  if (annotations == 0) {
    fail("found no labels in the `annotations` of {}", quote_all(names));
  }
  const CocoCategories categories = merge_categories(request, files);
  add_unlabelled(request, choice.unlabelled, files, listing);
  notice_lost_splits(request, files, listing);
  SourceSummary& summary = listing.summary();
  summary.description =
      (choice.panoptic ? "boxes of COCO panoptic segments, from " : "COCO labels, from ") +
      quote_all(names);
  if (choice.panoptic) {
    summary.notices.emplace_back(
        "only the boxes of the panoptic segments are stored, not their masks");
  }
  summary.fields.add_instances();
  summary.fields.add_image_id();
  summary.fields.add_tag("crowd", DType::boolean);
  for (const auto& [id, category] : categories) {
    summary.classes.push_back(category.name);
    summary.number_lists["category_ids"].push_back(id);
  }
  const auto images = find_all_images(request, files, listing);
  for (std::size_t i = 0; i < files.size(); ++i) {
    add_images(files[i], images[i], categories, listing);
  }
  if (files.size() == 1 && choice.labelled[0].split.empty()) {
    take_splits_from_folders(request, listing);
  }
  name_keypoints(categories, summary);
}

}  // namespace

Layout coco_layout() {
  return {.find = find_coco, .read = read_coco, .sign = "a JSON file with images and annotations"};
}

}  // namespace dlcache

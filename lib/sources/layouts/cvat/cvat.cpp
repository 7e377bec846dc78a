// CVAT's XML for images: one file for the dataset or for each split, with every image's shapes.
#include <set>

#include "sources/layouts/cvat/cvat_file.hpp"
#include "sources/layouts/image_search.hpp"
#include "sources/layouts/label_files.hpp"
#include "sources/layouts/layout.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"

namespace dlcache {
namespace {

using ClassNumbers = std::map<std::string, std::int64_t>;

/// The labels of <meta> in their order, and then any others that the shapes have.
ClassNumbers number_classes(std::span<const CvatFile> files, ClassOrder order,
                            std::vector<std::string>& classes) {
  std::vector<std::string> names;
  std::set<std::string> used;
  for (const CvatFile& file : files) {
    names.insert(names.end(), file.labels.begin(), file.labels.end());
    for (const CvatImage& image : file.images) {
      used.insert(image.labels.begin(), image.labels.end());
      used.insert(image.tag);
    }
  }
  used.erase("");
  std::vector<std::string> sorted(used.begin(), used.end());
  sort_classes(sorted, order);
  names.insert(names.end(), sorted.begin(), sorted.end());
  ClassNumbers numbers;
  for (const std::string& name : names) {
    if (numbers.emplace(name, std::ssize(classes)).second) {
      classes.push_back(name);
    }
  }
  return numbers;
}

/// A project's export has a folder of images for each subset, and "default" stands for no subset.
NamedImages name_images(const LabelFile& labels, const CvatFile& file) {
  const bool has_train = std::ranges::any_of(
      file.images, [](const CvatImage& image) { return usual_split(image.subset) == "train"; });
  const bool several = std::ranges::any_of(
      file.images, [&](const CvatImage& image) { return image.subset != file.images[0].subset; });
  NamedImages list{labels.path, {}};
  for (const CvatImage& image : file.images) {
    const std::string& subset = image.subset;
    const bool named = !subset.empty() && (subset != "default" || has_train);
    list.names.push_back({several && !subset.empty() ? subset + "/" + image.name : image.name,
                          named ? usual_split(subset).value_or(subset) : labels.split,
                          {}});
  }
  return list;
}

void add_image(CvatImage& image, const ClassNumbers& numbers, const std::string& place,
               SourceItem& item, SourceFields& source_fields) {
  item.declared_size = image.size;
  if (!image.tag.empty()) {
    source_fields.add_label();
    item.label = numbers.at(image.tag);
  }
  for (std::size_t i = 0; i < image.instances.size(); ++i) {
    Instance& instance = image.instances[i];
    instance.category = numbers.at(image.labels[i]);
    source_fields.add_instances();
    if (!instance.rings.empty()) {
      source_fields.add_polygons();
    }
    source_fields.add_keypoints(std::ssize(instance.keypoints));
  }
  item.annotations =
      [instances = std::make_shared<const std::vector<Instance>>(std::move(image.instances)),
       place](FrameSize /*size*/) { return Annotations{place, false, *instances, {}, {}}; };
}

void name_keypoints(std::span<const CvatFile> files, SourceSummary& summary) {
  std::set<std::vector<std::string>> lists;
  for (const CvatFile& file : files) {
    for (const auto& [label, points] : file.skeletons) {
      lists.insert(points);
    }
  }
  if (lists.size() == 1) {
    summary.name_lists["keypoint_names"] = *lists.begin();
    summary.number_lists["flip_index"] = mirror_twins(*lists.begin());
  } else {
    summary.notices.emplace_back(
        "the skeletons define different points, so the cache stores no keypoint names and no "
        "left-right pairs for flips");
  }
}

std::vector<Path> find_cvat(const Request& request) {
  std::vector<Path> files;
  if (is_folder(request.path)) {
    files = label_file_candidates(request, ".xml");
  } else if (extension_of(request.path) == ".xml") {
    files = {request.path};
  }
  std::erase_if(files, std::not_fn(looks_like_cvat));
  return files;
}

void read_cvat(const Request& request, Listing& listing) {
  std::vector<CvatFile> files;
  std::vector<NamedImages> lists;
  std::vector<std::string> names;
  std::vector<std::string> unread;
  for (const LabelFile& labels : choose_label_files(request, request.found, listing)) {
    const CvatFile& file = files.emplace_back(read_cvat_file(labels.path, request.heartbeat));
    if (file.images.empty()) {
      fail("{} has no <image> element", quote(labels.path.native()));
    }
    unread.insert(unread.end(), file.unread_shapes.begin(), file.unread_shapes.end());
    lists.push_back(name_images(labels, file));
    names.push_back(labels.path.lexically_relative(listing.root));
    listing.explain(labels.path);
  }
  SourceSummary& summary = listing.summary();
  summary.description = "CVAT labels, from " + quote_all(names);
  const ClassNumbers numbers = number_classes(files, request.options.class_order, summary.classes);
  const auto found = find_images(request, lists, listing);
  std::string problem;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string place = quote(lists[i].file.native()) + ", line";
    for (std::size_t row = 0; row < found[i].size(); ++row) {
      CvatImage& image = files[i].images[row];
      const std::string& split = lists[i].names[row].split;
      SourceItem& item = listing.add(found[i][row].file, split.empty() ? "train" : split);
      item.problem = image.problem.empty() ? found[i][row].problem : image.problem;
      problem = problem.empty() ? image.problem : problem;
      add_image(image, numbers, place, item, summary.fields);
    }
  }
  const auto has_no_split = [](const ImageName& name) { return name.split.empty(); };
  if (std::ranges::all_of(lists[0].names, has_no_split)) {
    take_splits_from_folders(request, listing);
  }
  if (!summary.fields.has_instances() && !summary.fields.has_label()) {
    problem = unread.empty() ? problem : "dlcache cannot store " + unread[0];
    fail("found no labels in {}{}{}", quote_all(names), problem.empty() ? "" : ": ", problem);
  }
  leave_out_shapes(request, unread, listing);
  if (summary.fields.has_instances()) {
    summary.fields.add_tag("occluded", DType::boolean);
  }
  if (summary.fields.keypoints() > 0) {
    name_keypoints(files, summary);
  }
  if (std::ranges::any_of(files, &CvatFile::has_attributes)) {
    summary.notices.emplace_back("the attributes of the shapes are not stored");
  }
}

}  // namespace

Layout cvat_layout() {
  return {.find = find_cvat, .read = read_cvat, .sign = "an XML file exported by CVAT"};
}

}  // namespace dlcache

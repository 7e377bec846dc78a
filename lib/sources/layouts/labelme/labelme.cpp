// labelme: a JSON file of shapes for each image, beside it or in a folder of its own.
#include <fmt/ranges.h>

#include <unordered_set>

#include "sources/file_pattern.hpp"
#include "sources/layouts/label_folders.hpp"
#include "sources/layouts/labelme/labelme_file.hpp"
#include "sources/layouts/layout.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// How many files are opened in one folder, and by the finder in all.
constexpr std::size_t kMaxSampled = 8;
constexpr std::size_t kMaxOpened = 256;

bool has_labelme_files(const Folder& folder, std::size_t& opened) {
  return std::ranges::any_of(sample_files(folder, ".json", kMaxSampled), [&](const Path& file) {
    ++opened;
    return is_labelme_file(file);
  });
}

struct Sample {
  Path file;
  std::shared_ptr<LabelmeFile> content;
  const NamedImage* image = nullptr;
};

class LabelmeReader {
 public:
  LabelmeReader(const Request& request, Listing& listing)
      : request_(&request),
        listing_(&listing),
        folders_(images_by_folder(request, request.dataset())),
        by_name_(all_images(), request.dataset()) {}

  void read() {
    const std::optional<Path>& images = request_->options.images;
    listing_->root = images ? FilePattern(*images).folder() : request_->dataset();
    if (const Path& first = request_->found[0]; !is_folder(first)) {
      add(first);
    } else {
      request_->label_tree().for_each([&](const Folder& folder) { add_folder(folder); });
    }
    // `imagePath` is often out of date, so it counts only for the images that are left.
    for (Sample& sample : samples_) {
      if (sample.image == nullptr) {
        find_named_image(sample);
      }
    }
    std::erase_if(samples_, [](const Sample& sample) { return sample.image == nullptr; });
    add_items();
    finish_labelled_folders(*request_, *listing_);
  }

 private:
  std::vector<const NamedImage*> all_images() {
    std::vector<const NamedImage*> all;
    for (const auto& [folder, images] : folders_) {
      for (const NamedImage& image : images) {
        all.push_back(by_file_[image.file] = &image);
        names_.insert(image.name);
      }
    }
    return all;
  }

  void add_folder(const Folder& folder) {
    if (std::size_t opened = 0; !has_labelme_files(folder, opened)) {
      return;
    }
    for (const Path& file : sample_files(folder, ".json", folder.others.size())) {
      request_->heartbeat();
      if (names_.contains(image_name_of(file)) || is_labelme_file(file)) {
        add(file);
      }
    }
  }

  void add(const Path& file) {
    listing_->explain(file);
    Sample sample{file, nullptr};
    try {
      sample.content = std::make_shared<LabelmeFile>(read_labelme_file(file));
    } catch (const Error& error) {
      check_skippable(error);
      listing_->add_problem(file, error.what());
      // Its image would pass for a leftover, which would hide the file's own fault.
      if (const NamedImage* image = by_name_.find(file, image_name_of(file))) {
        listing_->explain(image->file);
      }
      return;
    }
    const Path written = written_path(sample.content->image_path);
    const std::string name = image_name_of(file);
    const auto exact = by_file_.find((folder_of(file) / written).lexically_normal().native());
    sample.image = exact != by_file_.end() && exact->second->name == name
                       ? exact->second
                       : by_name_.find(file, name, written.filename());
    if (sample.image != nullptr && !claims_.emplace(sample.image, file).second) {
      fail_for_two_label_files(*request_, claims_[sample.image], file);
    }
    samples_.push_back(std::move(sample));
  }

  void find_named_image(Sample& sample) {
    const Path written = written_path(sample.content->image_path);
    const auto exact =
        by_file_.find((folder_of(sample.file) / written).lexically_normal().native());
    const NamedImage* image =
        exact != by_file_.end()
            ? exact->second
            : by_name_.find(sample.file, image_name_of(written), written.filename());
    if (image == nullptr) {
      listing_->add_problem(sample.file,
                            fmt::format("found no image with the same name as this file, and the "
                                        "image that it refers to, {}, was not found either{}",
                                        excerpt(written.native()),
                                        sample.content->embeds_image
                                            ? ". dlcache does not read the embedded imageData, so "
                                              "save that as an image next to this file"
                                            : ""));
    } else if (!claims_.emplace(image, sample.file).second) {
      listing_->add_problem(sample.file,
                            fmt::format("it refers to {}, which already has labels in {}",
                                        quote(image->file), quote(claims_[image].native())));
    } else {
      sample.image = image;
    }
  }

  [[nodiscard]] std::vector<std::string> unread_shapes() const {
    std::vector<std::string> places;
    for (const Sample& sample : samples_) {
      for (const std::string& shape : sample.content->unread_shapes) {
        places.push_back(fmt::format("{}, {}", quote(sample.file.native()), shape));
      }
    }
    return places;
  }

  /// Sets the summary's fields and names from all the samples.
  void describe() {
    SourceSummary& summary = listing_->summary();
    SourceFields& source_fields = summary.fields;
    std::set<std::string> labels;
    std::set<std::string> flags;
    std::set<std::string> points;
    std::vector<Path> flagged;
    const std::vector<std::string> unread = unread_shapes();
    bool one_flag_each = true;
    bool has_outlines = false;
    for (const Sample& sample : samples_) {
      const LabelmeFile& content = *sample.content;
      flags.insert(content.flags.begin(), content.flags.end());
      one_flag_each &= content.flags.size() < 2;
      has_outlines |= content.has_outlines;
      if (content.has_shape_flags) {
        flagged.push_back(sample.file);
      }
      for (const LabelmeObject& object : content.objects) {
        labels.insert(object.label);
        for (const auto& [name, point] : object.points) {
          points.insert(name);
        }
        if (object.instance.tag != 0) {
          source_fields.add_tag("difficult", DType::boolean);
        }
      }
    }
    if (labels.empty() && flags.empty() && !unread.empty()) {
      fail("dlcache cannot store any of the shapes, such as {}", unread[0]);
    }
    leave_out_shapes(*request_, unread, *listing_);
    if (labels.empty() && flags.empty() && listing_->items.empty()) {
      fail("found no labels: no labelme file in {} has a shape or a checked flag",
           quote(request_->path.native()));
    }
    if (points.size() > kMaxKeypoints) {
      fail("the points have more than {} different labels", kMaxKeypoints);
    }
    if (!labels.empty() || flags.empty()) {
      source_fields.add_instances();
    } else if (one_flag_each) {
      source_fields.add_label();
    }
    if (has_outlines && source_fields.has_instances()) {
      source_fields.add_polygons();
    }
    if (!flags.empty() && !source_fields.has_label()) {
      source_fields.add(fields::text("flags"));
    }
    const std::set<std::string>& classes = source_fields.has_label() ? flags : labels;
    summary.classes.assign(classes.begin(), classes.end());
    classes_ = sort_classes(summary.classes, request_->options.class_order);
    std::vector<std::string>& names = summary.name_lists["keypoint_names"];
    names.assign(points.begin(), points.end());
    keypoints_ = sort_classes(names, ClassOrder::numeric);
    source_fields.add_keypoints(std::ssize(names));
    summary.number_lists["flip_index"] = mirror_twins(names);
    summary.description = "labelme labels";
    listing_->notice_paths("ignored the flags of individual shapes in", flagged, "file");
  }

  [[nodiscard]] Annotations annotations_of(const Sample& sample) const {
    Annotations labels;
    labels.place = quote(sample.file.native()) + ", shape";
    if (sample.content->short_polygons > 0) {
      labels.changes[Change::short_polygons_left_out] = sample.content->short_polygons;
    }
    for (LabelmeObject& object : sample.content->objects) {
      Instance& instance = labels.instances.emplace_back(std::move(object.instance));
      instance.category = classes_.at(object.label);
      if (!listing_->summary().fields.has(SourceField::From::polygons)) {
        instance.rings = {};
      }
      for (const auto& [name, point] : object.points) {
        instance.keypoints.resize(keypoints_.size());
        instance.keypoints[static_cast<std::size_t>(keypoints_.at(name))] = point;
      }
      // labelme draws shapes however far they overhang. Only fractions of the image are refused.
      labels.range_checked =
          labels.range_checked || instance.box.high.x > 2 || instance.box.high.y > 2;
    }
    return labels;
  }

  void add_items() {
    describe();
    const SourceFields& source_fields = listing_->summary().fields;
    const SampleSplits splits(*request_);
    for (const Sample& sample : samples_) {
      const Path image = sample.image->file;
      const std::vector<std::string>& flags = sample.content->flags;
      SourceItem& item = listing_->add(image, splits.of(image, sample.file));
      item.declared_size = sample.content->size;
      item.label = source_fields.has_label() && !flags.empty() ? classes_.at(flags[0]) : -1;
      if (source_fields.has(SourceField::From::values)) {
        item.values = {fmt::to_string(fmt::join(flags, "\n"))};
      }
      if (source_fields.has_instances()) {
        item.annotations = [labels = std::make_shared<Annotations>(annotations_of(sample))](
                               FrameSize /*size*/) { return *labels; };
      }
    }
  }

  const Request* request_;
  Listing* listing_;
  std::map<Path, std::vector<NamedImage>> folders_;
  std::unordered_map<std::string_view, const NamedImage*> by_file_;
  std::unordered_set<std::string_view> names_;
  ImagesByName by_name_;
  std::vector<Sample> samples_;
  /// For each image that has one, its JSON file.
  std::unordered_map<const NamedImage*, Path> claims_;
  std::map<std::string, std::int64_t> classes_;
  std::map<std::string, std::int64_t> keypoints_;
};

std::vector<Path> find_labelme(const Request& request) {
  if (!is_folder(request.path)) {
    const bool known = extension_of(request.path) == ".json" && is_labelme_file(request.path);
    return known ? std::vector{request.path} : std::vector<Path>();
  }
  std::vector<Path> found;
  std::size_t opened = 0;
  request.label_tree().for_each([&](const Folder& folder) {
    if (found.empty() && opened < kMaxOpened && has_labelme_files(folder, opened)) {
      found.push_back(folder.path);
    }
  });
  return found;
}

void read_labelme(const Request& request, Listing& listing) {
  LabelmeReader(request, listing).read();
}

}  // namespace

Layout labelme_layout() {
  return {.find = find_labelme,
          .read = read_labelme,
          .sign = "a JSON file of shapes for each image",
          .if_not_found = Layout::IfNotFound::read_if_paths_are_given};
}

}  // namespace dlcache

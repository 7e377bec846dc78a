#include "sources/layouts/yolo/yolo_pairs.hpp"

#include "decode/decode.hpp"
#include "sources/folder_names.hpp"
#include "sources/layouts/label_folders.hpp"
#include "sources/layouts/tail_index.hpp"
#include "sources/layouts/yolo/yolo_names.hpp"
#include "sources/layouts/yolo/yolo_rows.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// How many files are opened in one folder, and by the finder in all.
constexpr std::size_t kMaxSampledLabels = 64;
constexpr std::size_t kMaxOpenedLabels = 512;
/// After this many files of other text, a folder is taken to have no rows.
constexpr int kMaxOtherTexts = 8;

bool is_training_output(const Folder& folder, const Folder& parent) {
  constexpr std::array kTasks = {"detect", "segment", "pose", "obb", "classify"};
  const auto has = [&](const char* name) {
    return std::ranges::binary_search(folder.others, name);
  };
  return (parent.name == "runs" && is_among(kTasks, folder.name)) ||
         ((has("args.yaml") || has("opt.yaml")) &&
          (has("results.csv") || folder.find(folder.path / "weights") != nullptr));
}

/// Calls `accept` for the sampled files that have rows, until it returns true. Only a folder with
/// nothing but boxes in pixels is `pixels`.
TextKind kind_of_folder(const Folder& folder, std::size_t& opened,
                        const std::function<bool(const Path&)>& accept) {
  int others = 0;
  int in_pixels = 0;
  for (const Path& file : sample_files(folder, ".txt", kMaxSampledLabels)) {
    ++opened;
    const TextKind kind = kind_of_text(file);
    if (kind == TextKind::yolo && accept(file)) {
      return kind;
    }
    in_pixels += kind == TextKind::pixels && accept(file) ? 1 : 0;
    others += kind != TextKind::empty && !is_names_file(file) ? 1 : 0;
    if (others > kMaxOtherTexts) {
      break;
    }
  }
  if (others == 0) {
    return TextKind::empty;
  }
  return in_pixels == others ? TextKind::pixels : TextKind::other;
}

/// The folder of an image with this name, or null.
const Folder* folder_with_image(const Folder& folder, const std::string& name) {
  for (const std::string& start : {name + '.', decomposed(name) + '.'}) {
    const auto next = std::ranges::lower_bound(folder.images, start);
    if (next != folder.images.end() && next->starts_with(start)) {
      return &folder;
    }
  }
  for (const Folder* inner : folder.folders_with_images()) {
    if (const Folder* found = folder_with_image(*inner, name)) {
      return found;
    }
  }
  return nullptr;
}

/// In lower case, with "labels" for the last name such as "images". Empty if there is none.
std::string usual_label_folder(const Path& images) {
  Path below;
  for (Path folder = images; folder.has_relative_path(); folder = folder.parent_path()) {
    if (names_an_image_folder(folder.filename().native())) {
      return lower_case(folder.parent_path() / "labels" / below);
    }
    below = folder.filename() / below;
  }
  return {};
}

/// A file that cannot be read is reported when it is compiled.
bool have_same_bytes(const Path& one, const Path& other) try {
  return size_of_file(one) == size_of_file(other) &&
         read_image_file(*open_source_file(one)) == read_image_file(*open_source_file(other));
} catch (const Error& error) {
  check_storage(error);
  return false;
}

class LabelPairing {
 public:
  LabelPairing(const Request& request, const Path& root)
      : request_(&request), top_(root), free_(images_by_folder(request, root)) {
    if (!request.options.images) {
      const auto drop = [&](const Folder& output) {
        output.for_each([&](const Folder& folder) { free_.erase(folder.path); });
      };
      for_each_data_folder(request.inventory->folder(root), [](const Folder&) {}, drop);
    }
  }

  /// Gives the images that have no labels yet those in `folders`.
  void pair(const std::vector<const Folder*>& folders) {
    std::map<std::string, Path> usual;
    for (const auto& [folder, images] : free_) {
      usual[usual_label_folder(folder)] = folder;
    }
    std::vector<const Folder*> rest;
    for (const Folder* labels : folders) {
      const auto twin = usual.find(lower_case(labels->path / ""));
      if (twin != usual.end() && pair_folders(*labels, twin->second)) {
        has_usual_ = true;
      } else {
        rest.push_back(labels);
      }
    }
    std::erase_if(rest, [&](const Folder* labels) {
      // Where other folders have their usual twins, this one has lost its images.
      const bool orphan = has_usual_ && split_of_folder(labels->path, top_).empty() &&
                          is_among(labels->path.lexically_relative(top_), "labels");
      return pair_folders(*labels, labels->path) || orphan;
    });
    if (!rest.empty()) {
      pair_files(rest);
    }
  }

  std::vector<YoloPair> pairs;

 private:
  static std::unordered_map<std::string, std::string> label_files(const Folder& folder) {
    std::unordered_map<std::string, std::string> files;
    for (const Path& file : sample_files(folder, ".txt", folder.others.size())) {
      files.emplace(image_name_of(file), file);
    }
    return files;
  }

  /// Returns false if no image there has a label file here.
  bool pair_folders(const Folder& labels, const Path& folder) {
    const auto images = free_.find(folder);
    if (images == free_.end()) {
      return false;
    }
    auto files = label_files(labels);
    if (std::ranges::none_of(images->second,
                             [&](const NamedImage& image) { return files.contains(image.name); })) {
      return false;
    }
    for (const NamedImage& image : images->second) {
      request_->heartbeat();
      pairs.push_back({image.file, files[image.name]});
    }
    free_.erase(images);
    return true;
  }

  void pair_files(const std::vector<const Folder*>& folders) {
    std::vector<const NamedImage*> all;
    for (const auto& [folder, images] : free_) {
      std::ranges::transform(images, std::back_inserter(all), [](auto& image) { return &image; });
    }
    std::set<std::string> names;
    for (const Folder* labels : folders) {
      names.insert(labels->name);
    }
    ImagesByName by_name(std::move(all), top_);
    std::unordered_map<const NamedImage*, std::string> files;
    for (const Folder* labels : folders) {
      for (const Path& file : sample_files(*labels, ".txt", labels->others.size())) {
        request_->heartbeat();
        const NamedImage* image = by_name.find(file, image_name_of(file));
        // The frame of the same name in another video is not this file's.
        const std::string home = image != nullptr ? folder_of(image->file).filename() : "";
        if (image != nullptr && (home == labels->name || !names.contains(home)) &&
            !files.emplace(image, file).second) {
          fail_for_two_label_files(*request_, files[image], file);
        }
      }
    }
    std::erase_if(free_, [&](const auto& entry) {
      const auto is_labelled = [&](const NamedImage& image) { return files.contains(&image); };
      if (std::ranges::none_of(entry.second, is_labelled)) {
        return false;
      }
      for (const NamedImage& image : entry.second) {
        pairs.push_back({image.file, files[&image]});
      }
      return true;
    });
  }

  const Request* request_;
  Path top_;
  /// The folders of images that have no labels yet.
  std::map<Path, std::vector<NamedImage>> free_;
  bool has_usual_ = false;
};

}  // namespace

void for_each_data_folder(const Folder& root, const std::function<void(const Folder&)>& visit,
                          const std::function<void(const Folder&)>& visit_output) {
  visit(root);
  for (const Folder& inner : root.folders) {
    if (!is_training_output(inner, root)) {
      for_each_data_folder(inner, visit, visit_output);
    } else if (visit_output) {
      visit_output(inner);
    }
  }
}

std::vector<Path> find_yolo_folders(const Request& request) {
  constexpr std::size_t kMaxFound = 4;
  const Folder& root = request.contents();
  const SourceOptions& options = request.options;
  const bool told = options.format || options.images || options.labels || root.total_images == 0;
  std::vector<Path> found;
  std::size_t opened = 0;
  std::int64_t texts = 0;
  bool beside = true;
  for_each_data_folder(request.label_tree(), [&](const Folder& folder) {
    texts += std::ssize(folder.others);
    const auto has_image = [&](const Path& file) {
      const std::string name = image_name_of(file);
      const bool here = folder_with_image(folder, name) == &folder;
      const bool anywhere = told || here || folder_with_image(root, name) != nullptr;
      beside = beside && (here || !anywhere);
      return anywhere;
    };
    if (found.size() < kMaxFound && opened < kMaxOpenedLabels) {
      // Boxes in pixels are taken for YOLO's, so that the refusal can say what is wrong with them.
      const TextKind kind = kind_of_folder(folder, opened, has_image);
      if (kind == TextKind::yolo || (kind == TextKind::pixels && folder.name == "labels")) {
        found.push_back(folder.path);
      }
    }
  });
  // A few label files that have strayed into class folders do not make those a YOLO dataset.
  const bool strays = !found.empty() && !told && beside && 4 * texts < root.total_images &&
                      root.folders_with_images().size() > 1;
  return strays ? std::vector<Path>() : found;
}

std::vector<YoloPair> pair_yolo_files(const Request& request, const Folder& labels,
                                      const Path& root) {
  const auto any_split = [&](const Folder* folder) {
    return with_split_marked(folder->path.lexically_relative(labels.path), "*");
  };
  std::map<TextKind, std::vector<const Folder*>> folders;
  for_each_data_folder(labels, [&](const Folder& folder) {
    request.heartbeat();
    if (std::size_t opened = 0; !folder.others.empty()) {
      const TextKind kind = kind_of_folder(folder, opened, [](const Path&) { return true; });
      if (opened > 0) {
        folders[kind == TextKind::pixels ? TextKind::other : kind].push_back(&folder);
      }
    }
  });
  LabelPairing pairing(request, root);
  pairing.pair(folders[TextKind::yolo]);
  pairing.pair(folders[TextKind::empty]);
  // A split whose sampled files are all bad is read too, so that they are reported.
  std::set<std::string> known;
  std::ranges::transform(folders[TextKind::yolo], std::inserter(known, known.end()), any_split);
  std::erase_if(folders[TextKind::other], [&](const Folder* folder) {
    return !known.empty() && !known.contains(any_split(folder));
  });
  pairing.pair(folders[TextKind::other]);
  return std::move(pairing.pairs);
}

void share_with_copies(std::span<const YoloPair> pairs, std::span<const SourceItem> items,
                       std::unordered_map<std::string, std::string>& labels) {
  // Each of thousands of videos may have a frame of the same name.
  constexpr std::size_t kMaxNamesakes = 4;
  std::unordered_map<std::string_view, std::vector<const SourceItem*>> unlabelled;
  for (const SourceItem& item : items) {
    if (item.problem.empty() && !labels.contains(item.file)) {
      unlabelled[tail_of(item.file, 1)].push_back(&item);
    }
  }
  for (const auto& [image, file] : pairs) {
    const auto namesakes = file.empty() ? unlabelled.end() : unlabelled.find(tail_of(image, 1));
    if (namesakes == unlabelled.end() || namesakes->second.size() > kMaxNamesakes) {
      continue;
    }
    for (const SourceItem* item : namesakes->second) {
      if (have_same_bytes(item->file, image)) {
        labels.try_emplace(item->file, file);
      }
    }
  }
}

}  // namespace dlcache

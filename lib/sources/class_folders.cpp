#include "sources/class_folders.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "sources/class_plan.hpp"
#include "sources/escape.hpp"
#include "sources/image_walk.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// Up to and including the last slash; empty without one.
bool is_number(const std::string& name) {
  return name.find_first_not_of("0123456789") == std::string::npos;
}

class ClassFolders final : public Source {
 public:
  ClassFolders(const Request& request, const ClassPlan& plan);

  void for_each(const std::function<void(SourceItem)>& visit) const override;

 private:
  struct Labels {
    std::string split;
    std::int64_t label = -1;
  };

  /// Returns the number of each class, by its `composed` name.
  std::map<std::string, std::int64_t> number_classes(const ClassPlan& plan, ClassOrder order);
  void notice_missing_labels(const ClassPlan& plan);
  [[nodiscard]] std::string prefix_of(const Folder& folder) const;

  /// Null for the images that are left out.
  [[nodiscard]] const Labels* labels_of(std::string_view folder) const;

  Path base_;
  /// What the keys have before their paths below the base.
  std::string wrappers_;
  /// By the folders' paths below the base, which end in a slash.
  std::map<std::string, Labels, std::less<>> folders_;
  /// The folders above those.
  std::set<std::string, std::less<>> parents_;
};

ClassFolders::ClassFolders(const Request& request, const ClassPlan& plan) : base_(plan.base->path) {
  summary().format = plan.format;
  summary().options = request.options;
  summary().options.format = plan.format;
  if (base_ != request.path) {
    summary().options.images = base_;
    wrappers_ = is_inside(base_, request.path) ? base_.lexically_relative(request.path) / "" : "";
  }
  summary().image_folders = {base_};
  summary().notices = plan.notices;
  const auto numbers = number_classes(plan, request.options.class_order);
  std::set<std::string> splits;
  for (const auto& [folder, split, label] : plan.folders) {
    const std::string prefix = prefix_of(*folder);
    folders_[prefix] = {split, label ? numbers.at(composed(*label)) : -1};
    for (std::string_view above = prefix; !above.empty();) {
      above = folder_part(above.substr(0, above.size() - 1));
      parents_.emplace(above);
    }
    summary().items += folder->total_images;
    splits.insert(split);
  }
  plan.base->for_each(
      [&](const Folder& folder) { summary().items += folder.problem.empty() ? 0 : 1; });
  if (summary().items == 0) {
    fail("found no images under {}. dlcache reads JPEG, PNG, TIFF, WebP, BMP, GIF and PNM files",
         quote(base_.native()));
  }
  summary().splits.assign(splits.begin(), splits.end());
  notice_missing_labels(plan);
  if (!summary().classes.empty()) {
    summary().fields.add_label();
  }
  summary().description = summary().fields.has_label() ? "class folders" : "a folder of images";
  std::ranges::transform(summary().classes, summary().classes.begin(), as_utf8);
}

std::string ClassFolders::prefix_of(const Folder& folder) const {
  return folder.path == base_ ? "" : folder.path.lexically_relative(base_).native() + "/";
}

std::map<std::string, std::int64_t> ClassFolders::number_classes(const ClassPlan& plan,
                                                                 ClassOrder order) {
  std::set<std::string> names;
  for (const LabelledFolder& folder : plan.folders) {
    if (folder.label) {
      names.insert(*folder.label);
    }
  }
  auto& classes = summary().classes;
  // The splits may spell a name in both of Unicode's ways. The first stands for the class.
  std::map<std::string, std::int64_t> numbers;
  for (const std::string& name : names) {
    if (numbers.emplace(composed(name), 0).second) {
      classes.push_back(name);
    }
  }
  if (order == ClassOrder::numeric) {
    std::ranges::sort(classes, numeric_less);
  } else if (std::ranges::all_of(classes, is_number) &&
             !std::ranges::is_sorted(classes, numeric_less)) {
    summary().notices.push_back(
        fmt::format("the classes are sorted as text, as in torchvision: {}. To sort them by value, "
                    "pass --class-order numeric",
                    quote_all(classes, 4)));
  }
  for (std::int64_t label = 0; const std::string& name : classes) {
    numbers[composed(name)] = label++;
  }
  notice_alike(classes, summary().notices);
  return numbers;
}

void ClassFolders::notice_missing_labels(const ClassPlan& plan) {
  std::set<std::string> trained;
  for (const auto& [folder, split, label] : plan.folders) {
    if (!label && !summary().classes.empty()) {
      summary().notices.push_back(fmt::format(
          "{} has no class folders, so its images get the label -1", quote(prefix_of(*folder))));
    } else if (label && split == "train") {
      trained.insert(composed(*label));
    }
  }
  std::vector<std::string> unseen;
  std::ranges::copy_if(summary().classes, std::back_inserter(unseen),
                       [&](const auto& name) { return !trained.contains(composed(name)); });
  if (!unseen.empty() && is_among(summary().splits, "train")) {
    summary().notices.push_back(plural(unseen.size(), "this class has", "these classes have") +
                                " no training images: " + quote_all(unseen));
  }
}

const ClassFolders::Labels* ClassFolders::labels_of(std::string_view folder) const {
  if (parents_.contains(folder)) {
    return nullptr;  // The summary has a notice about them.
  }
  for (std::string_view above = folder;; above = folder_part(above.substr(0, above.size() - 1))) {
    if (const auto found = folders_.find(above); found != folders_.end()) {
      return &found->second;
    }
    if (above.empty()) {
      fail("new images appeared in {} while the build was running. Run the build again",
           quote((base_ / folder).native()));
    }
  }
}

void ClassFolders::for_each(const std::function<void(SourceItem)>& visit) const {
  const std::string folder_path = base_ / "";
  walk_images(base_, [&](WalkEntry entry) {
    if (entry.is_readable_folder()) {
      return;
    }
    SourceItem item;
    item.file = folder_path + entry.key;
    item.key = wrappers_ + entry.key;
    item.problem = std::move(entry.problem);
    if (item.problem.empty()) {
      const Labels* labels = labels_of(folder_part(entry.key));
      if (labels == nullptr) {
        return;
      }
      item.splits = {labels->split};
      item.label = labels->label;
    }
    visit(std::move(item));
  });
}

}  // namespace

std::unique_ptr<Source> open_class_folders(const Request& request) {
  return std::make_unique<ClassFolders>(request, plan_classes(request));
}

}  // namespace dlcache

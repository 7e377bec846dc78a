#include "sources/layouts/tables/table_folders.hpp"

#include "sources/escape.hpp"
#include "sources/file_pattern.hpp"
#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"

namespace dlcache {
namespace {

/// Folders that all have one of these words are the parts of a download.
constexpr std::array kPartWords = {"images", "image", "imgs", "img", "part", "batch", "shard"};

bool holds_splits(const Folder& folder) {
  std::set<std::string> named;
  for (const Folder* inner : folder.folders_with_images()) {
    if (plain_split(inner->name)) {
      return true;
    }
    named.insert(split_in_name(inner->name).value_or(""));
  }
  named.erase("");
  return named.size() > 1;
}

std::optional<ClassPlan> try_plan(Request request, const Path& base,
                                  std::optional<std::string> format) {
  request.path = base;
  request.options = {};
  request.options.format = std::move(format);
  try {
    return plan_classes(request);
  } catch (const Error& error) {
    check_storage(error);
    return std::nullopt;
  }
}

/// Beside a table, the folders need not all be splits or all be classes.
ClassPlan plan_of(const Request& request, const Folder& root) {
  const std::optional<ClassPlan> plan = try_plan(request, root.path, std::nullopt);
  const auto is_held_out = [](const LabelledFolder& folder) {
    return plain_split(folder.folder->name).value_or("train") != "train";
  };
  if (plan &&
      (plan->format != kClassesFormat || std::ranges::none_of(plan->folders, is_held_out))) {
    return *plan;
  }
  std::vector<const Folder*> folders = {&root};
  for (std::size_t next = 0; next < folders.size(); ++next) {
    if (holds_splits(*folders[next])) {
      return try_plan(request, folders[next]->path, kSplitsFormat).value_or(ClassPlan());
    }
    std::ranges::copy(folders[next]->folders_with_images(), std::back_inserter(folders));
  }
  return {};
}

bool is_a_part(const LabelledFolder& folder) {
  return !folder.label || std::ranges::any_of(words_of(*folder.label), [](const std::string& word) {
    return is_among(kPartWords, word) || word == "masks" || word == "labels" || usual_split(word);
  });
}

}  // namespace

ImageFolders::ImageFolders(const Request& request) {
  const FilePattern pattern(request.options.images.value_or(request.dataset()));
  if (!pattern.is_plain_folder()) {
    return;
  }
  plan_ = plan_of(request, request.inventory->folder(pattern.folder()));
  std::erase_if(plan_.folders, [](const LabelledFolder& one) { return !any_split(one.split); });
  const bool only_parts = std::ranges::all_of(plan_.folders, is_a_part);
  if (only_parts && plan_.format != kSplitsFormat) {
    plan_.folders.clear();
  }
  for (std::size_t i = 0; LabelledFolder& one : plan_.folders) {
    by_path_.emplace(one.folder->path, i++);
    if (only_parts) {
      one.label.reset();
    } else if (one.label) {
      one.label = composed(as_utf8(*one.label));
      classes_.insert(*one.label);
    }
  }
  without_tables_ = {"To read the class folders and ignore the tables",
                     {{"format", std::string(plan_.format)}}};
  if (plan_.base != nullptr && plan_.base->path != request.path) {
    without_tables_.options["images"] = plan_.base->path;
  }
  for (const char* option :
       {"labels", "path_column", "label_column", "split_column", "label_separator", "label_type"}) {
    without_tables_.options[option] = "";
  }
}

const LabelledFolder* ImageFolders::around(std::string_view folder) const {
  while (!by_path_.empty() && !folder.empty()) {
    if (const auto found = by_path_.find(folder); found != by_path_.end()) {
      return &plan_.folders[found->second];
    }
    folder = folder.substr(0, std::min(folder.rfind('/'), folder.size() - 1));
  }
  return nullptr;
}

bool ImageFolders::is_in_a_class(const Folder* folder) const {
  const LabelledFolder* place = folder != nullptr ? around(folder->path.native()) : nullptr;
  return place != nullptr && place->label;
}

bool ImageFolders::has_named_classes() const {
  const auto is_word = [](const std::string& name) {
    return name.size() > 2 && name.find_first_of("0123456789") == std::string::npos;
  };
  return 2 * std::ranges::count_if(classes_, is_word) > std::ssize(classes_);
}

std::string ImageFolders::split_of(const LabelledFolder* place, std::string_view key,
                                   std::string_view label) {
  if (place != nullptr && place->split != "train") {
    return place->split;
  }
  for (std::size_t end = key.find('/'); end != std::string_view::npos; end = key.find('/')) {
    const std::string name(key.substr(0, end));
    if (auto split = name == label ? std::nullopt : plain_split(name)) {
      return *split;
    }
    key.remove_prefix(end + 1);
  }
  return "train";
}

}  // namespace dlcache

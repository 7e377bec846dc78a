#include "sources/layouts/label_files.hpp"

#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kMaxCandidates = 256;
constexpr std::size_t kMaxInFolder = 64;
constexpr std::size_t kMaxTelling = 8;

bool has_telling_name(std::string_view name) {
  constexpr std::size_t kMaxSplitNameBytes = 10;
  const std::string_view stem = name.substr(0, name.rfind('.'));
  return std::ranges::any_of(std::array{"coco", "nnotations", "instances", "labels"},
                             [&](const char* word) { return stem.find(word) < stem.size(); }) ||
         (stem.size() <= kMaxSplitNameBytes && usual_split(std::string(stem)));
}

std::string shown(const Request& request, std::span<const Path> paths) {
  std::vector<std::string> names;
  for (const Path& path : paths) {
    names.push_back(shown_path(request, path));
  }
  return quote_all(names, kMaxChoices);
}

/// The files of one dataset that are each one split. Empty if that does not decide which to read.
std::vector<LabelFile> by_split(const Request& request, std::span<const Path> files) {
  if (files.size() == 1) {
    return {{files[0], split_of_labels(request, files[0])}};
  }
  std::map<std::string, Path> named;
  std::vector<Path> others;
  for (const Path& file : files) {
    std::string split = split_of_labels(request, file);
    if (split.empty()) {
      split = split_of_folder(folder_of(file), request.dataset());
    }
    if (split.empty()) {
      others.push_back(file);
    } else if (!named.emplace(split, file).second) {
      return {};
    }
  }
  if (others.size() == 1) {
    const std::string stem = others[0].stem();
    // "trainval" and "minival" repeat images of "train" and "val" where those have files too.
    const auto split = is_among(words_of(stem), "trainval") ? "train" : other_split_in_name(stem);
    if (split && !named.contains("val") && named.emplace(*split, others[0]).second) {
      others.clear();
    }
  }
  std::vector<LabelFile> chosen;
  for (const auto& [split, file] : named) {
    if (others.empty() || named.contains("train")) {
      chosen.push_back({file, split});
    }
  }
  return chosen;
}

}  // namespace

std::vector<Path> label_file_candidates(const Request& request, std::string_view extension) {
  std::vector<Path> files;
  for (std::deque<const Folder*> waiting = {&request.label_tree()}; !waiting.empty();
       waiting.pop_front()) {
    const Folder& folder = *waiting.front();
    for (const Folder& inner : folder.folders) {
      waiting.push_back(&inner);
    }
    std::vector<std::string_view> names;
    std::ranges::copy_if(folder.others, std::back_inserter(names),
                         [&](std::string_view name) { return has_extension(name, extension); });
    if (names.size() > kMaxInFolder) {
      std::erase_if(names, std::not_fn(has_telling_name));
      names.resize(names.size() > kMaxTelling ? 0 : names.size());
    }
    // Folders that each hold one sample must not crowd out the folder of annotations.
    if (!names.empty() && (files.size() < kMaxCandidates ||
                           (files.size() < 2 * kMaxCandidates &&
                            (names_a_label_folder(folder.name) || usual_split(folder.name))))) {
      for (const std::string_view name : names) {
        files.push_back(folder.path / name);
      }
    }
  }
  return files;
}

std::string split_of_labels(const Request& request, const Path& file) {
  const auto split = split_of_file(file);
  const Path root = request.dataset();
  return split || !is_inside(file, root)
             ? split.value_or("")
             : split_in_path(file.lexically_relative(root)).value_or("");
}

void take_splits_from_folders(const Request& request, Listing& listing) {
  std::map<std::string, std::string, std::less<>> by_folder;
  const auto split_of = [&](const SourceItem& item) -> const std::string& {
    const auto [folder, is_new] = by_folder.try_emplace(item.file.substr(0, item.file.rfind('/')));
    if (is_new) {
      folder->second = split_of_folder(folder->first, request.dataset());
    }
    return folder->second;
  };
  std::set<std::string_view> splits;
  for (const SourceItem& item : listing.items) {
    if (item.problem.empty()) {
      splits.insert(split_of(item));
    }
  }
  for (SourceItem& item : listing.items) {
    if (item.problem.empty() && splits.size() > 1 && !splits.contains("")) {
      item.splits = {split_of(item)};
    }
  }
}

std::vector<LabelFile> choose_label_files(const Request& request, std::span<const Path> files,
                                          Listing& listing) {
  if (files.size() == 1) {
    return by_split(request, files);
  }
  const Folder& tree = request.label_tree();
  std::map<Path, std::vector<Path>> datasets;
  for (const Path& file : files) {
    datasets[dataset_of(folder_of(file), tree.path)].push_back(file);
  }
  // Only a dataset whose folder holds all the others can be what SOURCE stands for.
  const auto& [top, own] = *datasets.begin();
  std::vector<LabelFile> chosen =
      is_inside(datasets.rbegin()->first, top) ? by_split(request, own) : std::vector<LabelFile>();
  std::vector<Path> read;
  std::ranges::transform(chosen, std::back_inserter(read), &LabelFile::path);
  std::vector<Path> others(files.begin(), files.end());
  std::erase_if(others, [&](const Path& file) { return is_among(read, file.native()); });
  if (others.empty() || (!chosen.empty() && request.options.format)) {
    listing.notice_paths("ignored", others, "label file", "(use --labels to read one)");
    return chosen;
  }
  std::vector<Remedy> remedies;
  for (const auto& [folder, group] : datasets) {
    const bool whole =
        (folder != top || chosen.empty()) && by_split(request, group).size() == group.size();
    if (whole && tree.find(folder)->total_images > 0) {
      remedies.push_back({"To read the dataset in " + quote(shown_path(request, folder)),
                          {{"source", folder}, {"labels", ""}}});
    } else if (whole) {
      remedies.push_back(only_labels(request, folder));
    } else {
      for (const Path& file : group) {
        if (!is_among(read, file.native())) {
          remedies.push_back(only_labels(request, file));
        }
      }
    }
  }
  remedies.resize(std::min(remedies.size(), kMaxChoices));
  if (!chosen.empty()) {
    remedies.push_back({"To read only " + shown(request, read),
                        {{"format", std::string(listing.summary().format)}}});
  }
  fail_with(remedies, "it is unclear which of {} to read, since {}", shown(request, files),
            datasets.size() > 1 ? "they belong to several datasets"
                                : "their names do not assign each of them to a different split");
}

}  // namespace dlcache

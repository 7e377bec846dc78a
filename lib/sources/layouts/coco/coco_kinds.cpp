#include "sources/layouts/coco/coco_kinds.hpp"

#include <cstring>
#include <set>

#include "base/byte_views.hpp"
#include "base/mapping.hpp"
#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/skipping.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"

namespace dlcache {
namespace {

/// How much of a file's start, or of its annotations, is looked at.
constexpr std::size_t kPeekBytes = 65536;
constexpr std::uint64_t kMaxUnmappedBytes = std::uint64_t{128} << 20U;

/// Of a dataset's files, those of the earliest kind are read.
enum class Content : std::uint8_t { objects, panoptic, classes, captions, no_labels };

std::string_view after_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

/// What follows the bracket that opens the first list of this name. Nothing if there is none.
std::optional<std::string_view> list_in(std::string_view text, std::string_view name) {
  const std::string key = fmt::format("\"{}\"", name);
  while (const void* found = memmem(text.data(), text.size(), key.data(), key.size())) {
    text = after_spaces({static_cast<const char*>(found) + key.size(), text.end()});
    if (text.starts_with(':') && after_spaces(text.substr(1)).starts_with('[')) {
      return after_spaces(text.substr(text.find('[') + 1));
    }
  }
  return std::nullopt;
}

/// Gives `look` the file's text. Nothing for a file that will be refused whatever it holds: one
/// that cannot be read, is too large or is UTF-16.
template <typename Look>
auto look_at(const Path& path, const Look& look) -> std::optional<decltype(look(""))> {
  try {
    const auto file = open_source_file(path);
    std::array<std::byte, 4> start = {};
    if (file->read_at(0, start) == start.size() && file->size() <= kMaxJsonFileBytes &&
        std::ranges::count(start, std::byte{0}) == 0) {
      if (file->as_file() != nullptr) {
        return look(text_of(Mapping(*file->as_file()).bytes()));
      }
      // A member of an archive cannot be mapped. What its start does not show is left to its
      // reader.
      const std::string text =
          RangeReader({}, file, 0, std::min(file->size(), kMaxUnmappedBytes)).read_all(UINT64_MAX);
      if (text.size() == file->size() || list_in(text, "annotations")) {
        return look(text);
      }
    }
  } catch (const Error& error) {
    check_storage(error);
  }
  return std::nullopt;
}

Content content_of(std::string_view text) {
  std::optional<std::string_view> list = list_in(text, "annotations");
  while (list && list->starts_with(']')) {
    list = list_in(*list, "annotations");
  }
  if (!list) {
    return Content::no_labels;
  }
  const auto has = [](std::string_view part, std::string_view key) {
    return memmem(part.data(), part.size(), key.data(), key.size()) != nullptr;
  };
  const std::string_view start = list->substr(0, kPeekBytes);
  if (has(start, "\"segments_info\"")) {
    return Content::panoptic;
  }
  for (const std::string_view part : {start, *list}) {
    if (has(part, "\"bbox\"") || has(part, "\"segmentation\"") || has(part, "\"keypoints\"")) {
      return Content::objects;
    }
  }
  if (has(start, "\"caption\"")) {
    return Content::captions;
  }
  return has(start, "\"category_id\"") ? Content::classes : Content::objects;
}

/// COCO's download has other views of the same images beside its files of instances.
void move_other_views(std::vector<Path>& files, std::vector<Path>& side) {
  const auto starts = [](const Path& file, const char* word) {
    return file.filename().native().starts_with(word);
  };
  std::set<Path> folders;
  for (const Path& file : files) {
    if (starts(file, "instances")) {
      folders.insert(file.parent_path());
    }
  }
  const auto views = std::ranges::stable_partition(files, [&](const Path& file) {
    return !folders.contains(file.parent_path()) ||
           (!starts(file, "person_keypoints") && !starts(file, "stuff_"));
  });
  side.insert(side.end(), views.begin(), views.end());
  files.erase(views.begin(), views.end());
}

/// A panoptic or stuff file has its PNGs in a folder that is named after it.
void explain_side_files(const Request& request, std::span<const Path> side, Listing& listing) {
  for (const Path& file : side) {
    listing.explain(file);
    const std::string stem = file.stem();
    if (stem.starts_with("panoptic") || stem.starts_with("stuff_")) {
      request.contents().for_each([&](const Folder& folder) {
        if (folder.name.starts_with(stem) && &folder != &request.contents() &&
            !is_inside(file, folder.path)) {
          listing.explain(folder.path);
        }
      });
    }
  }
  listing.notice_paths("ignored", side, "JSON file",
                       "with other kinds of labels, or with no labels");
}

}  // namespace

bool looks_like_coco(const Path& path) {
  const std::string start = read_start(path, kPeekBytes);
  if (start.empty() && !is_file(path)) {
    return split_in_name(path.stem()) || mentions_labels(path.stem().native());
  }
  const auto has = [&](const char* name) { return list_in(start, name).has_value(); };
  if (!after_spaces(start).starts_with('{') ||
      std::ranges::none_of(std::array{"images", "annotations", "categories", "licenses"}, has)) {
    return false;
  }
  const auto has_lists = [](std::string_view text) {
    return list_in(text, "images") && (list_in(text, "annotations") || list_in(text, "categories"));
  };
  return look_at(path, has_lists).value_or(true);
}

CocoChoice choose_coco_files(const Request& request, Listing& listing) {
  std::map<Content, std::vector<Path>> files;
  for (const Path& file : request.found) {
    files[look_at(file, content_of).value_or(Content::objects)].push_back(file);
  }
  auto& [content, best] = *files.begin();
  const std::string first = quote(best[0].native());
  if (content == Content::captions || content == Content::classes) {
    fail(
        "{} contains COCO {}, which dlcache can read only from a table. Convert it to a CSV file "
        "with a row for each image",
        first, content == Content::captions ? "captions" : "image-level classes");
  }
  std::vector<Path> side;
  move_other_views(best, side);
  CocoChoice choice{choose_label_files(request, best, listing), {}, content == Content::panoptic};
  if (choice.panoptic && !request.options.format) {
    fail_with({{"To read only the boxes and classes of its segments", {{"format", "coco"}}}},
              "{} is in the COCO panoptic format, whose masks dlcache cannot read. To keep the "
              "masks, convert it to the COCO detection format, for example with panopticapi",
              first);
  }
  std::set<std::string> taken = {""};
  for (const LabelFile& file : choice.labelled) {
    taken.insert(file.split.empty() ? "train" : file.split);
  }
  const auto dataset = [&](const Path& file) {
    return dataset_of(folder_of(file), request.label_tree().path);
  };
  for (const auto& [other, paths] : std::ranges::subrange(std::next(files.begin()), files.end())) {
    for (const Path& file : paths) {
      const std::string split = split_of_labels(request, file);
      const Path own = dataset(choice.labelled[0].path);
      if (other == Content::no_labels && !taken.contains(split) && dataset(file) == own) {
        choice.unlabelled.push_back({file, split});
      } else if (is_inside(file, own)) {
        side.push_back(file);
      }
    }
  }
  explain_side_files(request, side, listing);
  return choice;
}

}  // namespace dlcache

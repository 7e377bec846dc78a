// Finds masks and other targets among the images that a reading leaves out.
#include <set>

#include "sources/appearance.hpp"
#include "sources/folder_names.hpp"
#include "sources/leftovers.hpp"
#include "sources/paths.hpp"
#include "sources/splits.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// How many folders are judged by their pixels.
constexpr std::size_t kMaxJudged = 6;

/// One of the masks, if they are a good part of the files. Masks may alternate with their images.
std::optional<Path> mask_among(std::span<const Path> files) {
  constexpr std::size_t kSpots = 6;
  std::set<std::size_t> numbers;
  for (std::size_t spot = 0; spot < kSpots; ++spot) {
    const std::size_t first = spot * files.size() / kSpots;
    numbers.insert({first, (first + 1) % files.size()});
  }
  std::vector<Path> masks;
  for (const std::size_t number : numbers) {
    if (appearance_of(files[number]) == Appearance::mask) {
      masks.push_back(files[number]);
    }
  }
  return masks.size() > 1 && 4 * masks.size() >= numbers.size() ? std::optional(masks[0])
                                                                : std::nullopt;
}

/// "vis" also stands for visible light, beside infrared.
bool shows_labels(const Path& folder) {
  return mentions_renderings(folder.native()) && !is_among(words_of(folder.native()), "vis");
}

/// The images that the listing neither uses nor explains.
std::vector<Path> unused_images(const Request& request, const Listing& listing) {
  const std::hash<std::string_view> hash;
  std::vector<std::size_t> used;
  for (const SourceItem& item : listing.items) {
    used.push_back(hash(item.file));
    if (!item.mask_file.empty()) {
      used.push_back(hash(item.mask_file));
    }
  }
  std::ranges::sort(used);
  std::vector<Path> all;
  request.contents().for_each([&](const Folder& folder) {
    const std::string prefix = folder.path / "";
    for (const std::string& name : folder.images) {
      request.heartbeat();
      if (const std::string file = prefix + name;
          !std::ranges::binary_search(used, hash(file)) && !listing.explains(file)) {
        all.emplace_back(file);
      }
    }
  });
  return all;
}

}  // namespace

std::optional<Leftover> find_leftover_images(const Request& request, Listing& listing) {
  const Folder& root = request.contents();
  const std::vector<Path> all = unused_images(request, listing);
  if (all.empty()) {
    return std::nullopt;
  }
  if (const auto mask = listing.summary().fields.has_mask() ? mask_among(all) : std::nullopt) {
    return Leftover{shown(*mask, root) + " looks like a mask", {}};
  }
  std::map<std::string_view, const SourceItem*> samples;
  for (const SourceItem& item : listing.items) {
    samples.emplace(stem_in(item.file), &item);
  }
  // The sample whose name starts this file's, as "a" starts "a_mask".
  const auto owner = [&](const Path& file) -> const SourceItem* {
    for (std::string_view stem = stem_in(file.native()); !stem.empty();) {
      if (const auto found = samples.find(stem); found != samples.end()) {
        return found->second;
      }
      const std::size_t cut = stem.find_last_of("_-. ");
      stem = stem.substr(0, cut == std::string_view::npos ? 0 : cut);
    }
    return nullptr;
  };
  std::map<Path, std::vector<Path>> groups;
  for (const Path& file : all) {
    groups[file.parent_path()].push_back(file);
  }
  std::size_t judged = 0;
  std::size_t twins = 0;
  std::string example;
  for (const auto& [folder, files] : groups) {
    const auto paired = static_cast<std::size_t>(std::ranges::count_if(files, owner));
    const Path below = folder.lexically_relative(root.path);
    if ((2 * paired >= files.size() || mentions_labels(below.native())) && ++judged <= kMaxJudged &&
        appearance_of(files) == Appearance::mask) {
      return Leftover{shown(files[0], root) + " looks like a mask", {}};
    }
    // Another split's images may have the same names.
    if (const SourceItem* first = owner(files[0]);
        first != nullptr && paired == files.size() && !shows_labels(below) &&
        split_in_name(below).value_or("train") ==
            split_in_name(folder_of(first->key)).value_or("train")) {
      twins += paired;
      example =
          fmt::format("{} seems to belong to {}", shown(files[0], root), shown(first->file, root));
    }
  }
  if (2 * twins > listing.items.size()) {
    return Leftover{example, {}};
  }
  listing.notice_paths("skipped", all, "image", "that the labels do not mention");
  return std::nullopt;
}

}  // namespace dlcache

#include "sources/item_finder.hpp"

#include <algorithm>
#include <set>

#include "sources/splits.hpp"

namespace dlcache {
namespace {

std::vector<MatchedFile> names_of(const Listing& listing) {
  std::vector<MatchedFile> names;
  names.reserve(listing.items.size());
  for (const SourceItem& item : listing.items) {
    names.push_back({item.key, std::string(without_image_extension(plain_path(item.key)))});
  }
  return names;
}

std::vector<MatchedFile> folders_of(std::span<const MatchedFile> names) {
  std::set<std::string> folders;
  for (const MatchedFile& name : names) {
    folders.insert(name.shared.substr(0, std::max<std::size_t>(name.shared.rfind('/') + 1, 1) - 1));
  }
  std::vector<MatchedFile> found;
  found.reserve(folders.size());
  for (const std::string& folder : folders) {
    found.push_back({{}, folder});
  }
  return found;
}

}  // namespace

ItemFinder::ItemFinder(const Listing& listing)
    : names_(names_of(listing)),
      folders_(folders_of(names_)),
      index_(names_),
      folder_index_(folders_) {}

std::vector<std::size_t> ItemFinder::find(std::string_view written, const std::string& split) {
  constexpr std::size_t kMaxTailParts = 32;
  const std::string path = plain_path(written);
  const std::string_view stem = without_image_extension(path);
  const auto parts = static_cast<std::size_t>(std::ranges::count(stem, '/')) + 1;
  std::vector<std::size_t> found;
  for (std::size_t count = std::min(parts, kMaxTailParts); count > 0 && found.empty(); --count) {
    const std::string_view tail = tail_of(stem, count);
    found = index_.ending_in(tail);
    // The line's own folder is here, so the image is missing and not elsewhere.
    if (found.empty() && count > 1 &&
        !folder_index_.ending_in(tail.substr(0, tail.rfind('/'))).empty()) {
      break;
    }
  }
  const auto keep = [&](const auto& test) {
    if (found.size() > 1 && std::ranges::any_of(found, test)) {
      std::erase_if(found, std::not_fn(test));
    }
  };
  keep([&](std::size_t item) { return split_in_path(key(item)) == split; });
  keep([&](std::size_t item) { return key(item).ends_with(tail_of(path, 1)); });
  return found;
}

}  // namespace dlcache

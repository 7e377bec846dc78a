#include "sources/layouts/voc/voc_folders.hpp"

#include <unordered_map>

#include "sources/appearance.hpp"
#include "sources/file_pattern.hpp"
#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

/// The images of one folder that have one extension.
struct Place {
  std::vector<MatchedFile> images;
  /// Whether another place has an image of the same name as one of these.
  bool has_twin = false;
  bool holds_masks = false;
};

/// By folder and extension.
using Places = std::map<std::pair<std::string, std::string>, Place>;

void mark_twins(Places& places) {
  std::unordered_map<std::string_view, Place*> owners;
  for (auto& [name, place] : places) {
    for (const MatchedFile& image : place.images) {
      const auto stem = std::string_view(image.shared).substr(image.shared.rfind('/') + 1);
      if (const auto [owner, is_new] = owners.try_emplace(stem, &place); !is_new) {
        place.has_twin = owner->second->has_twin = true;
      }
    }
  }
}

Appearance appearance_in(const Path& root, const Place& place) {
  constexpr std::size_t kSamples = 16;
  std::vector<Path> sample;
  for (std::size_t i = 0; i < place.images.size(); i += (place.images.size() / kSamples) + 1) {
    sample.push_back(root / place.images[i].key);
  }
  return appearance_of(sample);
}

/// Flat images are masks if their folder's name says so, or if they have the names of photographs.
/// Otherwise they may be drawings.
void mark_masks(Places& places, const Path& root, std::span<const Path> xml,
                const Heartbeat& heartbeat) {
  std::set<Path> above_xml;
  for (const Path& file : xml) {
    for (Path folder = file.parent_path(); above_xml.insert(folder).second;) {
      folder = folder.parent_path();
    }
  }
  mark_twins(places);
  std::vector<Place*> flat_twins;
  bool photo_twins = false;
  for (auto& [name, place] : places) {
    heartbeat();
    bool named = false;
    Path folder = root;
    for (const Path& part : Path(name.first)) {
      folder /= part;
      named = named || (mentions_labels(part.native()) && !above_xml.contains(folder));
      place.holds_masks = place.holds_masks || part.native().starts_with("SegmentationClass") ||
                          part.native().starts_with("SegmentationObject");
    }
    if (place.holds_masks || (!named && !place.has_twin)) {
      continue;
    }
    const Appearance appearance = appearance_in(root, place);
    place.holds_masks = named && appearance == Appearance::mask;
    photo_twins = photo_twins || (place.has_twin && appearance == Appearance::photo);
    if (!named && appearance == Appearance::mask) {
      flat_twins.push_back(&place);
    }
  }
  for (Place* place : flat_twins) {
    place->holds_masks = photo_twins;
  }
}

/// A neighbour may be another dataset, so the user decides whether to read it.
std::vector<Remedy> neighbours_with(const Path& root, const Path& stem) {
  constexpr std::size_t kMaxNeighbours = 64;
  std::vector<Path> folders = folders_in(folder_of(root));
  folders.resize(std::min(folders.size(), kMaxNeighbours));
  std::vector<Remedy> remedies;
  for (const Path& folder : folders) {
    const auto has = [&](const char* extension) { return is_file((folder / stem) += extension); };
    if (folder != root && !mentions_labels(folder.filename().native()) &&
        std::ranges::any_of(std::array{".jpg", ".jpeg", ".png", ".JPG", ".JPEG"}, has)) {
      remedies.push_back({"If the images are in " + quote(folder.native()), {{"images", folder}}});
    }
  }
  return remedies;
}

}  // namespace

ImageIndex index_voc_images(const Request& request, std::span<const Path> xml, Listing& listing) {
  const FilePattern pattern(request.options.images.value_or(request.path));
  const Path root = listing.root = pattern.folder();
  Places places;
  listing.for_each_image(root, request.heartbeat, [&](const std::string& key) {
    if (auto shared = pattern.match(key)) {
      const Path path = key;
      places[{path.parent_path(), path.extension()}].images.push_back({key, std::move(*shared)});
    }
  });
  if (pattern.is_plain_folder()) {
    mark_masks(places, root, xml, request.heartbeat);
  }
  std::erase_if(places, [](const auto& place) { return place.second.holds_masks; });
  if (places.empty()) {
    fail_with(request.options.images ? std::vector<Remedy>() : neighbours_with(root, xml[0].stem()),
              "found no images for the XML files in {}. Pass their folder with --images",
              quote(request.options.images.value_or(root).native()));
  }
  ImageIndex index(root);
  for (const auto& [name, place] : places) {
    for (const auto& [key, shared] : place.images) {
      index.add(key, shared.substr(shared.rfind('/') + 1));
    }
  }
  return index;
}

ImageSets::ImageSets(const Request& request, const Path& folder, Listing& listing) {
  const Path label_map = folder_of(folder) / "labelmap.txt";
  listing.explain(label_map);
  if (!request.options.splits) {
    const Folder* main = request.contents().find(folder / "Main");
    splits_ = read_image_sets(main != nullptr ? main->path : folder);
    if (main != nullptr && (is_file(label_map) || is_among(main->others, "default.txt"))) {
      read_subsets(*main);
    }
  }
  // The other lists there are for single classes, or for VOC's other tasks.
  if (has_lists() || request.options.splits) {
    listing.explain(folder);
  }
}

void ImageSets::read_subsets(const Folder& lists) {
  const bool has_train =
      std::ranges::any_of(splits_, [](const auto& set) { return is_among(set.second, "train"); });
  for (const std::string& file : lists.others) {
    const std::string subset = Path(file).stem();
    if (!has_extension(file, ".txt") || any_split(subset)) {
      continue;
    }
    const std::string split = subset == "default" && !has_train ? "train" : checked_name(subset);
    // A line of a single class's list, such as "a -1", is no image's name and is never asked for.
    for_each_line(read_text(lists.path / file, kMaxListFileBytes),
                  [&](std::string_view line, std::int64_t /*number*/) {
                    subsets_.emplace(written_path(composed(line)).filename(), split);
                  });
  }
}

std::vector<std::string> ImageSets::take(const std::string& name) {
  if (const auto listed = splits_.find(name); listed != splits_.end()) {
    taken_.insert(name);
    return listed->second;
  }
  const auto subset = subsets_.find(name);
  return subset != subsets_.end() ? std::vector{subset->second} : std::vector<std::string>();
}

void ImageSets::add_missing(ImageIndex& index, Listing& listing) const {
  const bool labels_test = std::ranges::any_of(
      taken_, [&](const std::string& name) { return is_among(splits_.at(name), "test"); });
  std::vector<Path> unlabelled;
  for (const auto& [name, splits] : splits_) {
    if (taken_.contains(name) || name.starts_with('#')) {
      continue;
    }
    const Path xml = name + ".xml";
    if (!labels_test && splits == std::vector<std::string>{"test"} &&
        index.namesakes(xml).size() == 1) {
      listing.add(unlabelled.emplace_back(listing.root / index.find(xml, {})), "test");
    } else {
      listing.add_problem(listing.root / name,
                          fmt::format("ImageSets lists it for {}, but it has no XML file{}",
                                      quote(splits[0]), encoding_hint(name)));
    }
  }
  listing.notice_paths("stored no boxes for", unlabelled, "test image", "without an XML file");
}

}  // namespace dlcache

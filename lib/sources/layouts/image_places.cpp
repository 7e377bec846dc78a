#include "sources/layouts/image_places.hpp"

#include "sources/folder_names.hpp"
#include "sources/paths.hpp"
#include "sources/spelling.hpp"
#include "sources/splits.hpp"
#include "sources/text.hpp"
#include "sources/text_order.hpp"

namespace dlcache {
namespace {

std::string_view extension_in(std::string_view path) {
  return path.substr(without_image_extension(path).size());
}

/// Keeps the images that pass, unless none does.
template <typename Test>
void prefer(std::vector<std::size_t>& images, const Test& test) {
  if (std::ranges::any_of(images, test)) {
    std::erase_if(images, std::not_fn(test));
  }
}

}  // namespace

ImagePlaces::ImagePlaces(const FilePattern& pattern, Inventory& inventory,
                         std::set<std::string> splits)
    : root_(pattern.folder()),
      prefix_(root_ / ""),
      any_extension_(!pattern.is_plain_folder()),
      splits_(std::move(splits)),
      files_(pattern.images(inventory)),
      index_(files_) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> numbers;
  for (std::size_t image = 0; image < files_.size(); ++image) {
    const std::string_view key = files_[image].key;
    const std::pair name(key.substr(0, key.rfind('/') + 1), extension_in(key));
    const auto [number, is_new] = numbers.try_emplace(name, places_.size());
    if (is_new) {
      Place& added = places_.emplace_back();
      added.folder = Path(name.first).parent_path();
      added.extension = name.second;
      for (const Path& part : added.folder) {
        added.mentions_labels = added.mentions_labels || mentions_labels(part.native());
        if (added.split.empty()) {
          added.split = splits_.contains(part) ? part.native() : split_in_name(part).value_or("");
        }
      }
    }
    places_of_.push_back(number->second);
    places_[number->second].images.push_back(image);
  }
}

bool ImagePlaces::holds_masks(Place& place) const {
  if (!place.appearance) {
    constexpr std::size_t kSamples = 16;
    std::vector<Path> sample;
    for (std::size_t i = 0; i < place.images.size(); i += (place.images.size() / kSamples) + 1) {
      sample.emplace_back(file(place.images[i]));
    }
    place.appearance = appearance_of(sample);
  }
  return place.appearance == Appearance::mask;
}

std::vector<std::size_t> ImagePlaces::matching(std::string_view tail, std::string_view path) {
  const std::string_view extension = extension_in(path);
  std::vector<std::size_t> images = index_.ending_in(tail);
  std::erase_if(images, [&](std::size_t image) {
    Place& own = place(image);
    const bool other_extension = !extension.empty() && !any_extension_ &&
                                 own.extension != extension &&
                                 lower_case(own.extension) != lower_case(std::string(extension));
    // Masks have their images' names, and are meant only by a path that leads to them.
    return other_extension ||
           (own.mentions_labels && !any_extension_ &&
            !mentions_labels(tail.substr(0, tail.rfind('/') + 1)) && holds_masks(own));
  });
  prefer(images, [&](std::size_t image) { return place(image).extension == extension; });
  return images;
}

ImagePlaces::Candidates ImagePlaces::candidates(const std::string& path, const std::string& label) {
  constexpr std::size_t kMaxTailParts = 32;
  const std::string_view stem = without_image_extension(path);
  const auto parts = static_cast<std::size_t>(std::ranges::count(stem, '/')) + 1;
  if (parts == 1 && !label.empty()) {
    // Thousands of classes may each have a "1.jpg", so this comes before the plain name.
    if (auto images = matching(fmt::format("{}/{}", label, stem), path);
        !images.empty() && !usual_split(label)) {
      return {std::move(images), 1};
    }
  }
  for (std::size_t count = std::min(parts, kMaxTailParts); count > 0; --count) {
    const std::string_view tail = tail_of(stem, count);
    if (auto images = matching(tail, path); !images.empty()) {
      return {std::move(images), count};
    }
  }
  // A spreadsheet takes the id "00005" for a number, and saves it as "5".
  constexpr std::size_t kMaxDigits = 16;
  Candidates padded{{}, 1};
  if (path.find_first_not_of("0123456789") == std::string::npos) {
    for (std::string id = "0" + path; id.size() <= kMaxDigits; id.insert(0, "0")) {
      std::ranges::copy(matching(id, id), std::back_inserter(padded.images));
    }
  }
  return padded.images.empty() ? Candidates() : padded;
}

std::optional<std::size_t> ImagePlaces::namesake(const std::string& path) {
  const std::string stem(without_image_extension(path));
  const Candidates found = candidates(stem, {});
  return found.images.empty() ? std::nullopt : std::optional(found.images[0]);
}

std::size_t ImagePlaces::choose(Candidates candidates, const ImageName& name, const Path& labels) {
  std::vector<std::size_t>& images = candidates.images;
  const auto folder = [&](std::size_t image) -> const Path& { return place(image).folder; };
  // Another split's folder is never meant while there is any other.
  for (const std::string& split : {name.split, split_of_file(labels).value_or("")}) {
    prefer(images, [&](std::size_t image) {
      return split.empty() || split_of(image).empty() || split_of(image) == split;
    });
  }
  if (images.size() > 1) {
    const Path beside = folder_of(labels).lexically_relative(root_);
    const std::string stem = labels.stem();
    const auto is_below = [&](std::size_t image) {
      return std::ranges::mismatch(beside, folder(image)).in1 == beside.end();
    };
    if (!names_a_label_folder(beside.filename().native())) {
      prefer(images, is_below);
    }
    // The path as it is written, from the label file's folder or the root.
    prefer(images, [&](std::size_t image) {
      const std::string_view shared = files_[image].shared;
      const std::string_view head =
          shared.substr(0, shared.size() - tail_of(shared, candidates.tail).size());
      return head.empty() || (head == beside.native() + "/" && !place(image).mentions_labels);
    });
    // A folder such as "night" for "instances_night.json".
    prefer(images, [&](std::size_t image) {
      return std::ranges::any_of(folder(image), [&](const Path& part) {
        return !usual_split(part) && (stem == part.native() || stem.ends_with("_" + part.native()));
      });
    });
  }
  const bool one_folder =
      std::ranges::count(images, folder(images[0]), folder) == std::ssize(images);
  if (images.size() > 1 && one_folder) {
    prefer(images, [&](std::size_t image) { return !holds_masks(place(image)); });
  }
  if (images.size() > 1) {
    refuse(candidates, name, labels);
  }
  return images[0];
}

void ImagePlaces::refuse(const Candidates& candidates, const ImageName& name, const Path& labels) {
  constexpr std::size_t kShown = 4;
  std::vector<std::size_t> images = candidates.images;
  images.resize(std::min(images.size(), kShown));
  // The likeliest remedy comes last.
  std::ranges::stable_partition(images, [&](std::size_t image) {
    return std::ranges::none_of(place(image).folder, [](const Path& part) {
      return names_an_image_folder(part.native()) || usual_split(part);
    });
  });
  std::vector<std::string> keys;
  std::vector<Remedy> remedies;
  for (const std::size_t image : images) {
    const Place& own = place(image);
    // The first folders that tell it from all the others, with a mark for each split's name.
    Path top;
    Path marked = root_;
    bool alone = false;
    for (const Path& part : own.folder) {
      top /= part;
      marked /= splits_.size() > 1 ? with_split_marked(part, "*") : part.native();
      alone = std::ranges::count_if(candidates.images, [&](std::size_t other) {
                return std::ranges::mismatch(top, place(other).folder).in1 == top.end();
              }) == 1;
      if (alone) {
        break;
      }
    }
    if (!alone || marked != root_ / top) {
      marked /= "{}" + own.extension;
    }
    keys.push_back(files_[image].key);
    remedies.push_back({"To read " + quote(keys.back()), {{"images", marked}}});
  }
  fail_with(remedies, "{} refers to {}, which could be any of {} under {}", quote(labels.native()),
            excerpt(name.path), quote_all(keys), quote(root_.native()));
}

}  // namespace dlcache

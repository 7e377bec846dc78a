// ImagePlaces holds the images that a search may find, grouped into places. A place is a folder and
// an extension. It decides which place a row means when several have an image of that name.
#pragma once

#include <optional>
#include <set>

#include "sources/appearance.hpp"
#include "sources/layouts/image_search.hpp"
#include "sources/layouts/tail_index.hpp"

namespace dlcache {

class ImagePlaces {
 public:
  /// `splits` has every split that the rows name.
  ImagePlaces(const FilePattern& pattern, Inventory& inventory, std::set<std::string> splits);
  ImagePlaces(const ImagePlaces&) = delete;
  ImagePlaces& operator=(const ImagePlaces&) = delete;
  ~ImagePlaces() = default;

  /// The indices of some images, and how many trailing components they share with a path.
  struct Candidates {
    std::vector<std::size_t> images;
    std::size_t tail = 0;
  };

  /// Returns the images that share the most trailing components with `path`, a `plain_path`.
  Candidates candidates(const std::string& path, const std::string& label);

  /// Returns an image that differs from `path` only in its extension, if there is one.
  std::optional<std::size_t> namesake(const std::string& path);

  /// Returns the candidate that the row means. Throws Refusal if that is ambiguous.
  std::size_t choose(Candidates candidates, const ImageName& name, const Path& labels);

  [[nodiscard]] std::size_t size() const { return files_.size(); }
  /// Returns the image's absolute path.
  [[nodiscard]] std::string file(std::size_t image) const { return prefix_ + files_[image].key; }
  [[nodiscard]] std::size_t place_of(std::size_t image) const { return places_of_[image]; }
  /// Returns the split that the image's folders name, or an empty string.
  [[nodiscard]] const std::string& split_of(std::size_t image) const {
    return places_[places_of_[image]].split;
  }

 private:
  /// The images of one folder that have one extension.
  struct Place {
    /// The folder is relative to the root.
    Path folder;
    std::string extension;
    std::string split;
    /// Whether one of its folders has a name such as "masks".
    bool mentions_labels = false;
    std::vector<std::size_t> images;
    std::optional<Appearance> appearance;
  };

  Place& place(std::size_t image) { return places_[places_of_[image]]; }
  bool holds_masks(Place& place) const;
  std::vector<std::size_t> matching(std::string_view tail, std::string_view path);
  [[noreturn]] void refuse(const Candidates& candidates, const ImageName& name, const Path& labels);

  Path root_;
  std::string prefix_;
  /// This is true for a pattern, which selects the extension itself, whatever the rows say.
  bool any_extension_;
  std::set<std::string> splits_;
  std::vector<MatchedFile> files_;
  TailIndex index_;
  std::vector<std::size_t> places_of_;
  std::vector<Place> places_;
};

}  // namespace dlcache

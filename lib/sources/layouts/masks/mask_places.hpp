// Where the images and the masks of a request may be, and which split a folder there is in.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// The names in an absolute path, from the top.
using PathParts = std::vector<std::string>;

PathParts parts_of(std::string_view path);
std::string path_of(std::span<const std::string> parts);

/// The split that a name such as "valid", "train_images", "testannot" or "imagesTr" mentions.
std::optional<std::string> mentioned_split(const std::string& name);

class MaskPlaces {
 public:
  /// `request` must outlive this.
  explicit MaskPlaces(const Request& request);
  MaskPlaces(const MaskPlaces&) = delete;
  MaskPlaces& operator=(const MaskPlaces&) = delete;
  ~MaskPlaces() = default;

  [[nodiscard]] const Request& request() const { return *request_; }

  /// The files that may be images, and those that may be masks. Unless the user has told them
  /// apart, a file may be in both.
  [[nodiscard]] const Folder& images() const { return *images_; }
  [[nodiscard]] const Folder& masks() const { return *masks_; }

  /// The folder of `masks` at this path, whose accents may be composed or not. Null if there is
  /// none.
  [[nodiscard]] const Folder* find_masks(const Path& path) const;

  /// Whether the user has said that `masks` are masks, so that their pixels need not show it.
  [[nodiscard]] bool masks_given() const { return masks_given_; }

  /// A folder named "train" gives its split. One that only mentions a split does so among others
  /// like it, as "train_images" does beside "train_masks", but not "test_tube" among classes.
  std::optional<std::string> split_of(const Path& path);

  /// False if the two folders are in different splits, unless the user has paired those.
  bool may_pair(const Path& images, const Path& masks);

 private:
  bool holds_splits(const Folder& folder);

  const Request* request_;
  const Folder* images_;
  const Folder* masks_;
  bool masks_given_ = false;
  std::deque<Folder> filtered_;
  std::map<const Folder*, bool> holds_splits_;
};

}  // namespace dlcache

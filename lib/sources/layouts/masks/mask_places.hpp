// MaskPlaces knows which folders may hold a request's images and masks, and the split of each.
#pragma once

#include "sources/layouts/masks/paired_role.hpp"
#include "sources/listing.hpp"

namespace dlcache {

/// The components of an absolute path, from the top down.
using PathParts = std::vector<std::string>;

PathParts parts_of(std::string_view path);
std::string path_of(std::span<const std::string> parts);

/// Returns the split that a name such as "train_images", "testannot" or "imagesTr" mentions.
std::optional<std::string> mentioned_split(const std::string& name);

class MaskPlaces {
 public:
  /// `request` must outlive this. The files that it gives in other roles are not images.
  MaskPlaces(const Request& request, const PairedRole& role);
  MaskPlaces(const MaskPlaces&) = delete;
  MaskPlaces& operator=(const MaskPlaces&) = delete;
  ~MaskPlaces() = default;

  [[nodiscard]] const Request& request() const { return *request_; }
  [[nodiscard]] const PairedRole& role() const { return role_; }
  /// Returns the folder or pattern that the user gave for the role.
  [[nodiscard]] const std::optional<Path>& given() const { return request_->options.*role_.member; }

  /// These return the trees of possible images and possible masks. A file may be in both, unless
  /// the user has told them apart.
  [[nodiscard]] const Folder& images() const { return *images_; }
  [[nodiscard]] const Folder& masks() const { return *masks_; }

  /// Returns the folder of `masks()` at this path, in either Unicode normal form, or null.
  [[nodiscard]] const Folder* find_masks(const Path& path) const;

  /// Returns whether the user has identified the masks, so that they need not look like masks.
  [[nodiscard]] bool masks_given() const { return masks_given_; }

  /// Returns a folder's split. A name that only mentions a split counts only beside similar ones:
  /// "train_images" counts beside "train_masks", but "test_tube" does not among classes.
  std::optional<std::string> split_of(const Path& path);

  /// Returns false if the two folders are in different splits, unless the user has paired them.
  bool may_pair(const Path& images, const Path& masks);

 private:
  bool holds_splits(const Folder& folder);

  const Request* request_;
  PairedRole role_;
  const Folder* images_;
  const Folder* masks_;
  bool masks_given_ = false;
  std::deque<Folder> filtered_;
  std::map<const Folder*, bool> holds_splits_;
};

}  // namespace dlcache

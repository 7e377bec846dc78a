// An ItemFinder finds the items of a listing that a line of a file such as `train.txt` names.
#pragma once

#include "sources/layouts/tail_index.hpp"
#include "sources/listing.hpp"

namespace dlcache {

class ItemFinder {
 public:
  explicit ItemFinder(const Listing& listing);

  /// Returns the indices of the items whose keys share the most trailing components with the path.
  /// Those in the folder of `split` are preferred.
  std::vector<std::size_t> find(std::string_view written, const std::string& split);

  [[nodiscard]] const std::string& key(std::size_t item) const { return names_[item].key; }

 private:
  std::vector<MatchedFile> names_;
  std::vector<MatchedFile> folders_;
  TailIndex index_;
  TailIndex folder_index_;
};

}  // namespace dlcache

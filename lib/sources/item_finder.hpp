// Finds the items of a listing that the lines of a list name.
#pragma once

#include "sources/layouts/tail_index.hpp"
#include "sources/listing.hpp"

namespace dlcache {

class ItemFinder {
 public:
  explicit ItemFinder(const Listing& listing);

  /// The numbers of the items that share the longest tail of the path. Those in the folder of
  /// `split` are preferred.
  std::vector<std::size_t> find(std::string_view written, const std::string& split);

  [[nodiscard]] const std::string& key(std::size_t item) const { return names_[item].key; }

 private:
  std::vector<MatchedFile> names_;
  std::vector<MatchedFile> folders_;
  TailIndex index_;
  TailIndex folder_index_;
};

}  // namespace dlcache

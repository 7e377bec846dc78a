// Assigns splits, for any layout, from a table's column or from lists of images such as train.txt.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// Returns whether there may be lists for `apply_split_lists` to read. It opens no file.
bool may_have_split_lists(const Request& request);

/// Assigns splits from the lists that `--splits` names, or else from those in the dataset that the
/// layout has not explained, and explains the lists. An image that no list names is left out if its
/// own split has a list. Returns the value of `--splits` that selects these lists, if one is
/// needed. Throws Refusal if several sets of lists could be meant.
std::optional<Path> apply_split_lists(const Request& request, Listing& listing);

}  // namespace dlcache

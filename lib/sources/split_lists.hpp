// Splits from lists such as `train.txt`, which name one image on each line, or from a table's
// column. They serve any layout.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// Whether `apply_split_lists` could find any. It opens no file.
bool may_have_split_lists(const Request& request);

/// Gives the items the splits of the lists that `--splits` names, or else of those in the dataset
/// that the layout has not explained, and explains them. An image that no list names is left out if
/// its own split has a list. Returns what `--splits` would be for the lists that were read. Throws
/// Refusal if several sets of lists could be meant.
std::optional<Path> apply_split_lists(const Request& request, Listing& listing);

}  // namespace dlcache

// The table of annotated layouts, and reading a source as one of them.
#pragma once

#include "sources/layouts/layout.hpp"

namespace dlcache {

/// Returns the layouts in the order in which they are tried.
const std::vector<Layout>& layouts();

/// Runs the layout's `find` on the source, or on what `--labels` names.
std::vector<Path> find_layout(const Layout& layout, const Request& request);

/// Reads `request.found`, and applies any lists of splits.
std::unique_ptr<Listing> read_layout(const Layout& layout, const Request& request);

/// Reads the source in the format that its options give, without checking for leftover files.
std::unique_ptr<Source> read_with_format(Request request);

/// Returns the items of `folders` with any split lists applied, or null if there can be no lists.
std::unique_ptr<Listing> with_split_lists(const Source& folders, const Request& request);

/// Throws std::invalid_argument for an option that does not apply to this format.
void check_options(const std::string& format, const SourceOptions& options);

}  // namespace dlcache

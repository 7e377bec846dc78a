// The table of annotated layouts, and reading a source as one of them.
#pragma once

#include "sources/layouts/layout.hpp"

namespace dlcache {

/// In the order in which they are tried.
const std::vector<Layout>& layouts();

/// What the layout finds in the source, or in what `--labels` names.
std::vector<Path> find_layout(const Layout& layout, const Request& request);

/// Reads `request.found`, and applies any lists of splits.
std::unique_ptr<Listing> read_layout(const Layout& layout, const Request& request);

/// Reads the source in the format that its options give, without asking what that leaves over.
std::unique_ptr<Source> read_as_told(Request request);

/// Class folders with the splits that lists give, if there are such lists. Otherwise null.
std::unique_ptr<Listing> with_split_lists(const Source& folders, const Request& request);

/// Throws std::invalid_argument for an option that does not apply to this format.
void check_options(const std::string& format, const SourceOptions& options);

}  // namespace dlcache

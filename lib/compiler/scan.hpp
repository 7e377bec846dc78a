// Opens a source for a command, and tells the user what was found.
#pragma once

#include "compiler/options.hpp"

namespace dlcache {

std::unique_ptr<Source> scan_source(const Path& path, const SourceOptions& options,
                                    Observer& observer);

}  // namespace dlcache

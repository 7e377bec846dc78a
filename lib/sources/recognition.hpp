// Recognises the layout of a source whose format was not given.
#pragma once

#include "sources/listing.hpp"

namespace dlcache {

/// Tries each layout whose signs are there, and without any, class folders. A reading of a folder
/// is accepted only if it leaves over nothing that looks like labels or masks. Otherwise this
/// throws a Refusal, with a remedy for each reading that works.
std::unique_ptr<Source> recognise(const Request& request);

}  // namespace dlcache

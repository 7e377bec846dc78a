// Fingerprints of everything that decides what a build stores.
#pragma once

#include "compiler/options.hpp"

namespace dlcache {

/// Covers this program's executable, and the libraries that decode, resize and compress.
Fingerprint fingerprint_software();

/// Covers the options that decide what is stored for an image file.
Fingerprint fingerprint_pixel_options(const BuildOptions& options);

Fingerprint fingerprint_fields(const SourceFields& source_fields);

/// Covers all that a build depends on beside the source's items.
Fingerprint fingerprint_build(const Path& source, const SourceSummary& summary,
                              const BuildOptions& options);

/// Covers an item and its position, but not its problem, its annotations or its files' contents.
Fingerprint fingerprint_item(std::int64_t position, const SourceItem& item);

Fingerprint fingerprint_labels(const Annotations& labels);

}  // namespace dlcache

// Stages a cache from and to a URL. Python's fsspec moves the bytes, and the checks, the lock and
// the order of the files are those of a local copy.
#pragma once

#include "store/local_copy.hpp"

namespace dlcache {

/// Returns whether the text has a scheme, as "s3://bucket/photos" does.
bool has_scheme(std::string_view text);

/// A URL as the user gave it, which may hold secrets and so is never shown or stored.
struct Url {
  std::string text;
  /// These lead to the Python process that started this one, if it is to move the bytes.
  std::vector<int> sockets;
};

/// Works as `update_local_copy` does. The copy is open to its owner alone.
LocalCopy download_cache(const Url& url, const Path& folder, const CopyOptions& options);

/// Makes the URL's folder a copy of the cache. Each file is checked before it is sent and read back
/// afterwards, and the manifest goes last. The result's path is the URL without its secrets.
LocalCopy upload_cache(const Path& cache, const Url& url, const CopyOptions& options);

}  // namespace dlcache

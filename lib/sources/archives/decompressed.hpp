// Gives random access to the content of a compressed file, which can only be read forwards.
//
// The blocks that were read last stay in memory. For gzip, the first reading also leaves
// checkpoints, from which any later one can start. Another stream starts again from its beginning,
// and is copied to the scratch file if that happens too often.
#pragma once

#include <memory>

#include "base/byte_reader.hpp"
#include "sources/archives/libarchive.hpp"

namespace dlcache {

/// Returns the content of a gzip, bzip2, xz or zstd file, and any other file as it is. The
/// content's `size` is what has been read so far. Reading throws Error for damage, and past `limit`
/// bytes.
std::shared_ptr<const ByteReader> decompressed(std::shared_ptr<const ByteReader> file,
                                               std::uint64_t limit);

/// Returns the content of the one entry in `zip`, which must have `size` bytes.
std::shared_ptr<const ByteReader> unzipped(std::shared_ptr<const ByteReader> zip,
                                           std::uint64_t size);

/// Throws the Error for an archive whose content is larger than its limit.
[[noreturn]] void fail_expansion(std::string_view name, std::uint64_t limit);

}  // namespace dlcache

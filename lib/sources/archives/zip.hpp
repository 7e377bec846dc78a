// Random access to a zip. libarchive visits members only in their order and does not say where
// they lie, so the central directory is read here.
#pragma once

#include "sources/archives/archive.hpp"

namespace dlcache {

/// Looks only at the file's first bytes.
bool is_zip(const ByteReader& file);

/// Visits the entries with their names as the zip has them, but in UTF-8 and with slashes. Throws
/// Error if the zip is damaged, cut short or encrypted.
void list_zip(const std::shared_ptr<const ByteReader>& zip,
              const std::function<void(ArchiveEntry)>& visit);

/// A small member is checked against its CRC at once, and a large one as it is read to its end.
std::shared_ptr<const ByteReader> open_zip_member(const std::shared_ptr<const ByteReader>& zip,
                                                  const Member& member, std::string name);

/// Opens a member of any size as a large one, so that it is not held in memory.
std::shared_ptr<const ByteReader> stream_zip_member(const std::shared_ptr<const ByteReader>& zip,
                                                    const Member& member, std::string name);

}  // namespace dlcache

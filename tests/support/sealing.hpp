// Gives any bytes the checksums of a cache's file, as a faulty writer would.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "store/manifest.hpp"
#include "support/folder.hpp"

namespace dlcache::test {

inline Manifest manifest_of(const Path& cache) {
  return parse_manifest(read_manifest_text(cache), cache);
}

/// 0 past the end.
inline std::uint64_t word_at(std::string_view file, std::uint64_t at) {
  std::uint64_t word = 0;
  if (at < file.size() && file.size() - at >= 8) {
    std::memcpy(&word, &file[at], 8);
  }
  return word;
}

inline void set_word(std::string& file, std::uint64_t at, std::uint64_t word) {
  std::memcpy(&file[at], &word, 8);
}

inline std::uint64_t index_of(std::string_view shard) {
  return std::min<std::uint64_t>(word_at(shard, shard.size() - 8), shard.size());
}

/// Where the rows of the chunk tables are, as far as the index can be followed.
inline std::vector<std::uint64_t> chunk_rows(std::string_view shard) {
  std::vector<std::uint64_t> rows;
  std::uint64_t at = index_of(shard) + 8;
  const auto count = [&] {
    return std::min<std::uint64_t>(word_at(shard, std::exchange(at, at + 8)), shard.size());
  };
  for (std::uint64_t columns = count(); columns > 0 && at < shard.size(); --columns) {
    const std::uint64_t name = count();
    at += ((name + 7) / 8 * 8) + 8;
    for (auto left = count(); left > 0 && at + sizeof(Chunk) <= shard.size(); --left) {
      rows.push_back(std::exchange(at, at + sizeof(Chunk)));
    }
    for (int table = 0; table < 2; ++table) {
      const std::uint64_t words = count();
      at += 8 * words;
    }
  }
  return rows;
}

/// Puts `content` into the cache's shard folder, with every checksum made to agree.
inline FileRef write_sealed(const Path& cache, std::string_view extension, std::string content) {
  const bool shard = extension != FileRef::kSplit;
  for (const std::uint64_t row : shard ? chunk_rows(content) : std::vector<std::uint64_t>()) {
    const std::uint64_t offset = std::min<std::uint64_t>(word_at(content, row), content.size());
    const auto stored = std::string_view(content).substr(offset, word_at(content, row + 8));
    set_word(content, row + offsetof(Chunk, checksum), checksum64(bytes_of(stored)));
  }
  const FileRef ref{extension, digest(bytes_of(content).subspan(shard ? index_of(content) : 0)),
                    content.size()};
  write_file(ref.in(cache), content);
  return ref;
}

inline std::string split_file(const std::vector<std::int64_t>& numbers) {
  return file_header(kSplitMagic) + std::string(text_of(std::as_bytes(std::span(numbers))));
}

/// A manifest's text from that of a JSON object, which lacks the checksum.
inline std::string sealed_manifest(std::string_view object) {
  const std::string_view rest = object.substr(object.empty() ? 0 : 1);
  return fmt::format("{{\"dlcache_checksum\": \"{}\",\n{}", digest(bytes_of(rest)), rest);
}

/// The reverse.
inline Json manifest_json(const Path& cache) {
  Json json = Json::parse(read_manifest_text(cache));
  json.erase("dlcache_checksum");
  return json;
}

}  // namespace dlcache::test

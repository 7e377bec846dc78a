// Damaged zips and tars. tests/python/sources/test_archives.py compares whole ones with folders.
#include <archive.h>
#include <archive_entry.h>
#include <gtest/gtest.h>

#include "sources/archives/unpacking.hpp"
#include "support/folder.hpp"

namespace dlcache {
namespace {

using MemberContents = std::map<std::string, std::string>;

std::string written_by_libarchive(const MemberContents& files, int format, int filter) {
  std::string bytes(std::size_t{1} << 16U, '\0');
  std::size_t size = 0;
  archive* out = archive_write_new();
  archive_write_set_format(out, format);
  archive_write_add_filter(out, filter);
  archive_write_set_bytes_per_block(out, 0);
  archive_write_open_memory(out, bytes.data(), bytes.size(), &size);
  for (const auto& [name, content] : files) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(out, entry);
    archive_write_data(out, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(out);
  return bytes.substr(0, size);
}

/// Returns the members' contents in their order, or nothing if the archive is refused.
std::optional<std::vector<std::string>> contents_of_archive(const Path& path) try {
  const ListedArchive listed = ListedArchive::of(path, [] {});
  std::vector<std::string> contents;
  contents.reserve(listed.entries.size());
  for (const ArchiveEntry& entry : listed.entries) {
    contents.push_back(listed.archive->open(entry.member, entry.name)->read_all(UINT32_MAX));
  }
  return contents;
} catch (const Error&) {
  return std::nullopt;
}

TEST(Archives, NoChangedByteOrLostEndGivesOtherContents) {
  const MemberContents files = {{"cat/a.txt", std::string(600, 'a')}, {"dog/b.txt", "a dog"}};
  const std::vector<std::string> wanted = {files.begin()->second, files.rbegin()->second};
  const test::Folder folder;
  const Path path = folder / "all";
  for (const auto& [format, filter] : {std::pair(ARCHIVE_FORMAT_ZIP, ARCHIVE_FILTER_NONE),
                                       std::pair(ARCHIVE_FORMAT_TAR_USTAR, ARCHIVE_FILTER_GZIP)}) {
    const std::string whole = written_by_libarchive(files, format, filter);
    test::write_file(path, whole);
    ASSERT_EQ(contents_of_archive(path), wanted);
    for (std::size_t at = 0; at < whole.size(); ++at) {
      test::write_file(path, whole.substr(0, at));
      EXPECT_FALSE(contents_of_archive(path)) << "cut at " << at;
      std::string changed = whole;
      changed[at] = static_cast<char>(~changed[at]);
      test::write_file(path, changed);
      EXPECT_EQ(contents_of_archive(path).value_or(wanted), wanted) << "changed at " << at;
    }
  }
}

}  // namespace
}  // namespace dlcache

#include "store/staging_record.hpp"

#include <fcntl.h>

namespace dlcache {
namespace {

constexpr std::uint64_t kMaxRecordBytes = std::uint64_t{64} << 20U;

/// An entry is a manifest's digest, the source's path and a zero byte. Entries are only appended,
/// so an interrupted write spoils no earlier one.
std::string entry_for(std::string_view manifest_text, const Path& source) {
  return digest(bytes_of(manifest_text)) + source.native() + '\0';
}

/// The whole entries.
std::string read_record(const Path& copy) try {
  const std::string record = File::open_regular(copy / kLockName).read_all(kMaxRecordBytes);
  return record.substr(0, record.rfind('\0') + 1);
} catch (const Error&) {
  return {};
}

/// Empty if the copy has no sound manifest.
std::string sound_manifest(const Path& copy) try {
  std::string text = read_manifest_text(copy);
  parse_manifest(text, copy);
  return text;
} catch (const Error&) {
  return {};
}

}  // namespace

std::optional<Path> staged_from(const Path& copy) {
  const std::string record = read_record(copy);
  const std::string wanted = digest(bytes_of(sound_manifest(copy)));
  std::optional<Path> source;
  for (std::string_view rest = record; !rest.empty(); rest.remove_prefix(rest.find('\0') + 1)) {
    const std::string_view entry = rest.substr(0, rest.find('\0'));
    if (const std::size_t at = entry.find(wanted); at != std::string_view::npos) {
      source = entry.substr(at + wanted.size());
    }
  }
  return source;
}

bool is_written_over(const Path& copy, const Manifest& source) {
  const std::string text = sound_manifest(copy);
  if (text.empty()) {
    return false;
  }
  if (read_record(copy).empty()) {
    return source.build.contains("options") &&
           !parse_manifest(text, copy).build.contains("options");
  }
  return !staged_from(copy);
}

void record_staging(const Path& copy, const Path& source, std::string_view manifest_text) {
  // The present manifest stays if the update fails, and must then still count as staged.
  const std::string present = sound_manifest(copy);
  const bool adopt = !present.empty() && read_record(copy).empty();
  File record(copy / kLockName, O_WRONLY | O_APPEND);
  record.write(
      bytes_of((adopt ? entry_for(present, source) : "") + entry_for(manifest_text, source)));
  record.sync();
}

}  // namespace dlcache

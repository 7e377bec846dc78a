#include "store/damage.hpp"

#include <fcntl.h>

#include "store/advice.hpp"

namespace dlcache {
namespace {

constexpr std::string_view kAdviceStart = ". To repair the cache, ";

Path mark_of(const Path& file) { return file.native() + ".damaged"; }

}  // namespace

std::string damage_message(const Path& file, std::string_view how) {
  const std::string advice = file.filename() == kManifestName
                                 ? "restore this file from a backup, or run the build, the staging "
                                   "command or the program that wrote it again"
                                 : "follow the instructions printed by: dlcache verify " +
                                       shell_word(file.parent_path().parent_path().native());
  return fmt::format("{} is damaged: {}{}{}", quote(file.native()), how, kAdviceStart, advice);
}

std::string without_advice(const Error& error) {
  const std::string_view message = error.what();
  return std::string(message.substr(0, message.rfind(kAdviceStart)));
}

DamagedShard::DamagedShard(const Path& file, std::string_view how)
    : Error(damage_message(file, how)), file_(file) {}

Bytes ChunkReader::read(const Path& file, const Chunk& chunk) {
  try {
    if (!file_ || file_->path().native() != file.native()) {
      file_ = File::open_regular(file);
    }
    bytes_.resize(chunk.stored_size);
    bytes_.resize(file_->read_at(chunk.offset, bytes_));
  } catch (const Error& error) {
    throw DamagedShard(file, error.what());
  }
  if (checksum64(bytes_) != chunk.checksum) {
    throw DamagedShard(file, fmt::format("the chunk at byte {} fails its checksum", chunk.offset));
  }
  return bytes_;
}

bool mark_damaged(const Path& file) {
  try {
    const File mark(mark_of(file), O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool is_marked_damaged(const Path& file) {
  std::error_code error;
  return std::filesystem::exists(mark_of(file), error);
}

void unmark_damaged(const Path& file) {
  std::error_code error;  // If the mark stays, the next reader names it.
  std::filesystem::remove(mark_of(file), error);
}

void fail_marked_damaged(const Path& file, std::string_view advice) {
  fail(
      "{} is marked as damaged. If you have restored the file, run `dlcache verify` to clear the "
      "mark. To read the samples that are not damaged, delete {}. {}",
      quote(file.native()), quote(mark_of(file).native()), advice);
}

}  // namespace dlcache

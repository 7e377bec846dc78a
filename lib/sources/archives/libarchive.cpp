#include "sources/archives/libarchive.hpp"

#include <archive.h>

#include "base/errors.hpp"

namespace dlcache {
namespace {

/// A tar's contents are skipped, so a larger piece would mostly be read in vain.
constexpr std::size_t kTarPieceBytes = 4096;
constexpr std::size_t kStreamPieceBytes = std::size_t{256} << 10U;

}  // namespace

Libarchive::Libarchive(std::shared_ptr<const ByteReader> input, Format format)
    : input_(std::move(input)),
      buffer_(format == Format::tar ? kTarPieceBytes : kStreamPieceBytes),
      archive_(archive_read_new(), archive_read_free) {
  archive* const handle = archive_.get();
  if (handle == nullptr) {
    throw std::bad_alloc();
  }
  if (format == Format::tar) {
    archive_read_support_format_tar(handle);
    // Otherwise all but the first of several tars that were joined with `cat` would be lost.
    archive_read_set_format_option(handle, "tar", "read_concatenated_archives", "1");
  } else if (format == Format::zip_stream) {
    archive_read_support_format_zip_streamable(handle);
  } else {
    archive_read_support_filter_bzip2(handle);
    archive_read_support_filter_xz(handle);
    archive_read_support_filter_zstd(handle);
    archive_read_support_format_raw(handle);
  }
  const auto read_input = [](archive* /*handle*/, void* data, const void** out) -> la_ssize_t {
    auto& self = *static_cast<Libarchive*>(data);
    try {
      const std::size_t count = self.input_->read_at(self.offset_, self.buffer_);
      self.offset_ += count;
      *out = self.buffer_.data();
      return static_cast<la_ssize_t>(count);
    } catch (...) {
      self.input_error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  const auto skip_input = [](archive* /*handle*/, void* data, la_int64_t count) {
    static_cast<Libarchive*>(data)->offset_ += static_cast<std::uint64_t>(count);
    return count;
  };
  if (archive_read_open2(handle, this, nullptr, read_input, skip_input, nullptr) != ARCHIVE_OK) {
    fail_damaged();
  }
}

archive_entry* Libarchive::next() {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  // A warning says that a name is not in the locale's encoding. Its bytes are then kept.
  if (input_error_ || (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF)) {
    fail_damaged();
  }
  return status == ARCHIVE_EOF ? nullptr : entry;
}

std::size_t Libarchive::read(std::span<std::byte> out) {
  const la_ssize_t count = archive_read_data(archive_.get(), out.data(), out.size());
  if (count < 0) {
    fail_damaged();
  }
  return static_cast<std::size_t>(count);
}

void Libarchive::skip() {
  if (archive_read_data_skip(archive_.get()) != ARCHIVE_OK) {
    fail_damaged();
  }
}

std::uint64_t Libarchive::position() const {
  return static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
}

void Libarchive::fail_damaged() const {
  if (input_error_) {
    std::rethrow_exception(input_error_);
  }
  const char* cause = archive_error_string(archive_.get());
  fail("{} is damaged, truncated, or not a zip or tar archive: {}", quote(input_->name()),
       quote(cause != nullptr ? cause : "its data cannot be decompressed"));
}

}  // namespace dlcache

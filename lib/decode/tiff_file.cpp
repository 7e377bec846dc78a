#include "decode/tiff_file.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <new>

#include "base/errors.hpp"

namespace dlcache {
namespace {

/// Any other warning from a decoder means that it made pixels up.
constexpr std::array kHarmless = {
    "Old-style LZW", "old-style JPEG",   "Subsampling",      "exceeds expected",
    "progressive",   "extraneous bytes", "Nonstandard tile", "unknown JFIF",
};

}  // namespace

TiffFile::TiffFile(const ByteReader& file, Bytes mapped)
    : file_(&file), mapped_(mapped), size_(file.size()) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) {
    throw std::bad_alloc();
  }
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMaxTiffBlock);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), on_warning, this);
  tiff_.reset(TIFFClientOpenExt(
      "TIFF", "r", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
      [](thandle_t) { return 0; },
      [](thandle_t handle) { return toff_t{static_cast<TiffFile*>(handle)->size_}; }, map,
      [](thandle_t, void*, toff_t) {}, options.get()));
  check_reads();
  if (!tiff_) {
    fail_damaged();
  }
  if (lacks_blocks_) {
    fail("the TIFF lists too few strips or tiles for its size");
  }
}

bool TiffFile::has(std::uint32_t tag) const {
  for (int i = 0; i < TIFFGetTagListCount(get()); ++i) {
    if (TIFFGetTagListEntry(get(), i) == tag) {
      return true;
    }
  }
  return false;
}

std::optional<std::string> TiffFile::text(std::uint32_t tag) const {
  const TIFFField* field = has(tag) ? TIFFFindField(get(), tag, TIFF_ASCII) : nullptr;
  if (field == nullptr) {
    return std::nullopt;
  }
  const char* text = nullptr;
  std::uint32_t length = UINT32_MAX;
  // A tag comes with its length unless this release of libtiff knows it.
  const int found = TIFFFieldPassCount(field) != 0 ? TIFFGetField(get(), tag, &length, &text)
                                                   : TIFFGetField(get(), tag, &text);
  return found == 0 || text == nullptr ? std::string() : std::string(text, ::strnlen(text, length));
}

void TiffFile::check_reads() const {
  if (failed_read_) {
    std::rethrow_exception(failed_read_);
  }
}

void TiffFile::fail_damaged() const {
  fail("the TIFF cannot be decoded: {}",
       problem_.empty() ? "it is truncated or damaged" : quote(problem_));
}

tmsize_t TiffFile::read(thandle_t handle, void* out, tmsize_t size) {
  auto& self = *static_cast<TiffFile*>(handle);
  try {
    const std::span memory(static_cast<std::byte*>(out), static_cast<std::size_t>(size));
    const std::size_t count =
        self.position_ < self.size_ ? self.file_->read_at(self.position_, memory) : 0;
    self.position_ += count;
    return static_cast<tmsize_t>(count);
  } catch (const Error&) {
    self.failed_read_ = std::current_exception();
    return 0;
  }
}

toff_t TiffFile::seek(thandle_t handle, toff_t offset, int whence) {
  auto& self = *static_cast<TiffFile*>(handle);
  if (whence != SEEK_SET) {
    offset += whence == SEEK_CUR ? self.position_ : self.size_;
  }
  return self.position_ = offset;
}

int TiffFile::map(thandle_t handle, void** start, toff_t* size) {
  const Bytes mapped = static_cast<TiffFile*>(handle)->mapped_;
  *start = const_cast<std::byte*>(mapped.data());
  *size = mapped.size();
  return mapped.empty() ? 0 : 1;
}

int TiffFile::on_error(TIFF* /*tiff*/, void* handle, const char* /*module*/, const char* format,
                       va_list arguments) {
  if (std::string& problem = static_cast<TiffFile*>(handle)->problem_; problem.empty()) {
    std::array<char, 256> text = {};
    static_cast<void>(std::vsnprintf(text.data(), text.size(), format, arguments));
    problem = text.data();
  }
  return 1;
}

int TiffFile::on_warning(TIFF* tiff, void* handle, const char* module, const char* format,
                         va_list arguments) {
  auto& self = *static_cast<TiffFile*>(handle);
  // libtiff pads a short list with zeros, which would pass for the holes of a sparse file.
  self.lacks_blocks_ |= module != nullptr && std::string_view(module) == "TIFFFetchStripThing";
  if (self.decoding_ && self.problem_.empty()) {
    on_error(tiff, handle, module, format, arguments);
    if (std::ranges::any_of(kHarmless, [&](const char* words) {
          return self.problem_.find(words) != std::string::npos;
        })) {
      self.problem_.clear();
    }
  }
  return 1;
}

}  // namespace dlcache

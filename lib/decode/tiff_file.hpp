// Owns one libtiff handle, and keeps libtiff from printing. One thread uses it at a time.
#pragma once

#include <tiffio.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "base/file.hpp"

namespace dlcache {

/// No tile, strip or tag may take more bytes than this.
inline constexpr std::int64_t kMaxTiffBlock = std::int64_t{1} << 30U;

class TiffFile {
 public:
  /// Opens the first page. If `mapped` holds the whole file, strips are decoded in place. Both
  /// arguments must outlive this. Throws Error, without naming the file.
  explicit TiffFile(const ByteReader& file, Bytes mapped = {});
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;
  ~TiffFile() = default;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  /// Returns a tag's value, or `otherwise`. T must be the type that libtiff gives for the tag.
  template <typename T>
  [[nodiscard]] T number(std::uint32_t tag, T otherwise) const {
    TIFFGetField(get(), tag, &otherwise);
    return otherwise;
  }

  /// These two are for tags that libtiff does not interpret, such as GeoTIFF's.
  [[nodiscard]] bool has(std::uint32_t tag) const;
  [[nodiscard]] std::optional<std::string> text(std::uint32_t tag) const;

  /// Throws Error if `decode` returns false, or libtiff meanwhile says that pixels are damaged.
  template <typename Decode>
  void check(const Decode& decode) {
    problem_.clear();
    decoding_ = true;
    const bool decoded = decode();
    check_reads();
    if (!decoded || !problem_.empty()) {
      fail_damaged();
    }
  }

  /// Rethrows the error of any failed read, which libtiff mistakes for a missing tag or page.
  void check_reads() const;

 private:
  [[noreturn]] void fail_damaged() const;

  static tmsize_t read(thandle_t handle, void* out, tmsize_t size);
  static toff_t seek(thandle_t handle, toff_t offset, int whence);
  static int map(thandle_t handle, void** start, toff_t* size);
  static int on_error(TIFF* tiff, void* handle, const char* module, const char* format,
                      va_list arguments);
  static int on_warning(TIFF* tiff, void* handle, const char* module, const char* format,
                        va_list arguments);

  const ByteReader* file_;
  Bytes mapped_;
  std::uint64_t size_;
  std::uint64_t position_ = 0;
  /// This is the first problem that libtiff reported.
  std::string problem_;
  std::exception_ptr failed_read_;
  bool decoding_ = false;
  bool lacks_blocks_ = false;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_ = {nullptr, TIFFClose};
};

}  // namespace dlcache

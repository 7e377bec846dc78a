#include "sources/archives/gzip_cursor.hpp"

#include <array>

#include "base/errors.hpp"
#include "sources/archives/scratch.hpp"

namespace dlcache {
namespace {

constexpr int kRawDeflate = -15;
constexpr int kWithGzipHeader = 31;
constexpr std::size_t kGzipTrailerBytes = 8;
constexpr std::size_t kWindowBytes = 32768;

Bytef* zlib_bytes(std::byte* bytes) { return reinterpret_cast<Bytef*>(bytes); }

}  // namespace

GzipCursor::GzipCursor(std::shared_ptr<const ByteReader> file, const GzipCheckpoint& start)
    : file_(std::move(file)),
      input_(start.input),
      output_(start.output),
      is_raw_(start.output > 0),
      buffer_(2 * kWindowBytes) {
  std::array<std::byte, 1> before = {};
  if (is_raw_) {
    static_cast<void>(file_->read_at(input_ - 1, before));
    read_scratch(start.window, std::span(buffer_).first(start.window_bytes));
  }
  if (inflateInit2(&stream_, is_raw_ ? kRawDeflate : kWithGzipHeader) != Z_OK) {
    throw std::bad_alloc();
  }
  if (is_raw_) {
    inflatePrime(&stream_, start.bits, std::to_integer<int>(before[0] >> (8 - start.bits)));
    inflateSetDictionary(&stream_, zlib_bytes(buffer_.data()),
                         static_cast<uInt>(start.window_bytes));
  }
}

GzipCursor::~GzipCursor() { inflateEnd(&stream_); }

std::size_t GzipCursor::read(std::span<std::byte> out) {
  stream_.next_out = zlib_bytes(out.data());
  stream_.avail_out = static_cast<uInt>(out.size());
  while (!ended_ && stream_.avail_out == out.size()) {
    if (stream_.avail_in == 0) {
      stream_.next_in = zlib_bytes(buffer_.data());
      stream_.avail_in = static_cast<uInt>(file_->read_at(input_, buffer_));
      input_ += stream_.avail_in;
    }
    const int status = inflate(&stream_, Z_BLOCK);
    if (status == Z_STREAM_END) {
      start_next_member();
    } else if (status == Z_MEM_ERROR) {
      throw std::bad_alloc();
    } else if (status != Z_OK && (status != Z_BUF_ERROR || consumed() >= file_->size())) {
      fail("{} is damaged or truncated: {}", quote(file_->name()),
           stream_.msg != nullptr ? stream_.msg : "it ends in the middle of its data");
    }
  }
  const std::size_t count = out.size() - stream_.avail_out;
  output_ += count;
  return count;
}

void GzipCursor::start_next_member() {
  input_ = consumed() + (std::exchange(is_raw_, false) ? kGzipTrailerBytes : 0);
  stream_.avail_in = 0;
  std::array<std::byte, 1> next = {};
  // Some programs pad the file with zeros.
  ended_ = file_->read_at(input_, next) == 0 || next[0] == std::byte{0};
  inflateReset2(&stream_, kWithGzipHeader);
  stream_.data_type = 0;
}

bool GzipCursor::is_between_blocks() const {
  constexpr unsigned kEndOfBlock = 128;
  constexpr unsigned kLastBlock = 64;
  return (static_cast<unsigned>(stream_.data_type) & (kEndOfBlock | kLastBlock)) == kEndOfBlock;
}

GzipCheckpoint GzipCursor::checkpoint() {
  std::vector<std::byte> window(kWindowBytes);
  uInt size = 0;
  inflateGetDictionary(&stream_, zlib_bytes(window.data()), &size);
  return {output_, consumed(), stream_.data_type % 8, append_scratch(std::span(window).first(size)),
          size};
}

}  // namespace dlcache

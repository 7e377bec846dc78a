#include "store/format.hpp"

#include "store/damage.hpp"

namespace dlcache {

std::string file_header(std::string_view magic) {
  return std::string(magic) + std::string(text_of(std::as_bytes(std::span(&kFormatVersion, 1))));
}

void check_header(const Path& path, Bytes content, std::string_view magic, const FileRef& ref) {
  check_size(path, content.size(), ref);
  if (!text_of(content).starts_with(file_header(magic))) {
    fail_damaged(path, "its magic number or version is wrong");
  }
}

void check_size(const Path& path, std::uint64_t size, const FileRef& ref) {
  if (size != ref.size) {
    fail_damaged(path,
                 fmt::format("it has {}, but should have {}", counted(size, "byte"), ref.size));
  }
}

void fail_damaged(const Path& path, std::string_view how) {
  throw Error(damage_message(path, how));
}

}  // namespace dlcache

#include "base/mapping.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "base/errors.hpp"

namespace dlcache {
namespace {

constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ, which older C libraries do not define.

int advise(Bytes part, int advice) {
  const auto page = static_cast<std::uintptr_t>(::getpagesize());
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(part.data()) % page;
  return ::madvise(const_cast<std::byte*>(part.data()) - lead, part.size() + lead, advice);
}

}  // namespace

Mapping::Mapping(const File& file) {
  const std::size_t size = file.size();
  if (size == 0) {
    return;
  }
  void* address = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, file.descriptor(), 0);
  if (address == MAP_FAILED) {
    fail_errno("map", file.path());
  }
  bytes_ = {static_cast<const std::byte*>(address), size};
}

Mapping::~Mapping() {
  if (!bytes_.empty()) {
    ::munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
  }
}

void read_ahead(Bytes part) {
  // The kernel silently caps each request at the device's read-ahead size.
  constexpr std::size_t kPiece = std::size_t{128} << 10U;
  for (std::size_t at = 0; at < part.size(); at += kPiece) {
    advise(part.subspan(at, std::min(kPiece, part.size() - at)), MADV_WILLNEED);
  }
}

void prefer_huge_pages(Bytes part) { advise(part, MADV_HUGEPAGE); }

void release(Bytes part) { advise(part, MADV_DONTNEED); }

bool populate(Bytes part) {
  if (part.empty() || advise(part, kPopulateRead) == 0) {
    return true;
  }
  if (errno == EFAULT) {
    return false;
  }
  read_ahead(part);
  return true;
}

}  // namespace dlcache

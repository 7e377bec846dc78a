// A Mapping maps a whole file read-only, shared with other processes. It holds no descriptor.
#pragma once

#include "base/checksum.hpp"
#include "base/file.hpp"

namespace dlcache {

class Mapping {
 public:
  explicit Mapping(const File& file);
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  Bytes bytes_;
};

/// Asks the kernel to start reading part of a mapping, without waiting for it.
void read_ahead(Bytes part);

/// Makes later page faults read and map 2 MiB at once, if the filesystem can. Random reads then
/// miss the TLB far less often.
void prefer_huge_pages(Bytes part);

/// Reads part of a mapping and maps its pages. Returns false if it is unreadable, so that touching
/// it would raise SIGBUS. Kernels before 5.14 only start the read, and report no failure.
bool populate(Bytes part);

/// Unmaps the pages, so that the page cache can evict them. Touching them maps them again.
void release(Bytes part);

}  // namespace dlcache

// A whole file, mapped read-only and shared with other processes. It holds no descriptor.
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

/// Where the filesystem can, later page faults read and map 2 MiB at once. Random reads then miss
/// the TLB far less.
void prefer_huge_pages(Bytes part);

/// Reads part of a mapping and maps its pages. False if it can no longer be read, where touching it
/// would raise SIGBUS. Kernels before 5.14 only start the reading, and report nothing.
bool populate(Bytes part);

/// Unmaps the pages, so that the page cache can let go of them. They come back when touched.
void release(Bytes part);

}  // namespace dlcache

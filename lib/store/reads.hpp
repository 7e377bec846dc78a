// Reads collects the byte ranges that some values need from storage, reads them, and finds them
// afterwards. One thread calls `want` and `arrange`. Then any threads may `run` the reads and, once
// those are done, call `find`.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "store/pages.hpp"

namespace dlcache {

class Reads {
 public:
  /// Returns the given number of bytes, with any alignment.
  using Allocate = std::function<std::shared_ptr<std::byte>(std::size_t)>;

  Reads() = default;
  Reads(const Reads&) = delete;
  Reads& operator=(const Reads&) = delete;
  ~Reads() { clear(); }

  /// Adds a byte range to read. `pages` must outlive this.
  void want(Pages& pages, Slice range);

  /// Merges adjacent ranges, and returns the number of reads. Bytes that are not held are copied
  /// into memory from `allocate`. If `allocate` is empty or there are too many bytes, they are
  /// pinned in the page cache until `clear` instead.
  std::size_t arrange(const Allocate& allocate);

  /// Performs one read. An Error is saved, for `find` or `rethrow` to throw.
  void run(std::size_t read);

  /// Arranges the reads and runs them all on this thread.
  void run_all(const Allocate& allocate);

  /// Returns a range's bytes, in a copy or else in the mapping. Throws Error if their read failed.
  [[nodiscard]] const std::byte* find(const Pages& pages, Slice range) const;

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  /// Throws Error if anything could not be read.
  void rethrow() const;

  /// Releases everything that was read.
  void clear();

  /// Passes all later calls of `want` and `find` on to `other`, which must outlive their use.
  void forward_to(Reads& other) { forward_ = &other; }

 private:
  /// A contiguous range of one file. `arrange` sorts the runs by `place`.
  struct Run {
    Pages* pages = nullptr;
    Slice range;
    /// This is null if the run is read into the mapping.
    std::byte* copy = nullptr;

    [[nodiscard]] auto place() const {
      return std::pair<const Pages*, std::int64_t>(pages, range.start);
    }
  };

  /// The part of a run that one read covers.
  struct Piece : Run {
    std::exception_ptr error = nullptr;
  };

  void join();

  Reads* forward_ = nullptr;
  std::vector<Run> runs_;
  std::vector<Piece> pieces_;
  std::shared_ptr<std::byte> memory_;
  std::uint64_t bytes_ = 0;
  std::atomic<bool> failed_ = false;
};

}  // namespace dlcache

// The bytes that some values will need from the storage, and where those are once they are read.
// One thread lists and arranges them; then any threads may run the reads, and after that use
// `find`.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "store/pages.hpp"

namespace dlcache {

class Reads {
 public:
  /// Returns that many bytes, however aligned.
  using Allocate = std::function<std::shared_ptr<std::byte>(std::size_t)>;

  Reads() = default;
  Reads(const Reads&) = delete;
  Reads& operator=(const Reads&) = delete;
  ~Reads() { clear(); }

  /// The pages must outlive this.
  void want(Pages& pages, Slice range);

  /// Joins neighbours, and returns the number of reads. What is not held is copied into memory from
  /// `allocate`. Without that, or if there is too much, it stays in the page cache until `clear`.
  std::size_t arrange(const Allocate& allocate);

  /// What goes wrong is kept for `find`.
  void run(std::size_t read);

  /// Arranges and runs them all on this thread.
  void run_all(const Allocate& allocate);

  /// Where a range is: in a copy, or else in the mapping. Throws Error if it could not be read.
  [[nodiscard]] const std::byte* find(const Pages& pages, Slice range) const;

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  /// Throws Error if anything could not be read.
  void rethrow() const;

  /// Lets go of all that was read.
  void clear();

 private:
  /// They are ordered by `place`.
  struct Run {
    Pages* pages = nullptr;
    Slice range;
    /// Null for one that is read into the mapping.
    std::byte* copy = nullptr;

    [[nodiscard]] auto place() const {
      return std::pair<const Pages*, std::int64_t>(pages, range.start);
    }
  };

  struct Piece : Run {
    std::exception_ptr error = nullptr;
  };

  void join();

  std::vector<Run> runs_;
  std::vector<Piece> pieces_;
  std::shared_ptr<std::byte> memory_;
  std::uint64_t bytes_ = 0;
  std::atomic<bool> failed_ = false;
};

}  // namespace dlcache

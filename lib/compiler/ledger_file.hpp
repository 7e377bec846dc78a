// The ledger's storage: numbered LMDB files in the cache's ledger folder, each a list of pages with
// checksums. LMDB trusts its file, and crashes on a damaged one. So only the build that makes a
// file writes to it, and a child process reads it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sources/source.hpp"

struct MDB_env;

namespace dlcache {

inline constexpr std::string_view kLedgerFolder = "ledger";

/// Returns the cache's ledger files, the newest first.
std::vector<Path> ledger_files(const Path& cache);

/// Returns the intact pages that can be found in the file. Damage never causes an error.
std::vector<std::string> read_ledger_file(const Path& file, const Heartbeat& heartbeat);

/// Writes a new ledger file, numbered after all others. The caller must hold the cache's lock.
class LedgerFile {
 public:
  explicit LedgerFile(const Path& cache);

  /// Writes either all of the pages to the disk or none of them.
  void append(std::span<const std::string_view> pages);

  void remove_older_files() const;

 private:
  void check(int code) const;

  std::vector<Path> older_;
  Path path_;
  std::unique_ptr<MDB_env, void (*)(MDB_env*)> env_;
  std::size_t pages_ = 0;
  std::size_t room_ = std::size_t{1} << 20U;
};

}  // namespace dlcache

// What earlier builds made of which files, and where they put it. It has a page for each shard
// file, which it names by its content, and it is only ever a hint: losing any of it costs time
// alone. Any thread may call the const members.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "compiler/ledger_file.hpp"
#include "compiler/origin.hpp"
#include "store/manifest.hpp"

namespace dlcache {

struct LedgerEntry {
  /// None if it had not become stable.
  Fingerprint stamp;
  Fingerprint content;
  Fingerprint product;
  /// Among the page's facts.
  std::uint64_t facts_start = 0;
  std::uint64_t facts_size = 0;
};

/// The origins of the images or masks in a shard file that is being written, row by row.
class OpenPage {
 public:
  /// `facts` are whatever reusing the value takes beside its chunks.
  void add(const Origin& origin, Bytes facts);

 private:
  friend class Ledger;

  std::vector<LedgerEntry> entries_;
  std::string facts_;
  std::map<std::string, std::uint64_t, std::less<>> starts_;
};

/// A shard file that the ledger knows.
struct KnownFile {
  Path cache;
  FileRef ref;
  std::shared_ptr<const Path> path;
  std::int64_t rows = 0;
  /// It is there, with the right size.
  bool present = false;
  /// Nothing has written to it since it was known to be sound, and nothing has found it damaged.
  bool trusted = false;
};

struct KnownValue {
  const KnownFile* file = nullptr;
  std::int64_t row = 0;
  Bytes facts;
};

class Ledger {
 public:
  /// Reads what this very software wrote in each of `caches`, which are absolute. New pages go to
  /// the first. `observer` must outlive this.
  Ledger(std::vector<Path> caches, const BuildOptions& options, Observer& observer);

  [[nodiscard]] const Fingerprint& pixel_options() const { return pixel_options_; }

  /// Of the file that had this stamp, or none.
  [[nodiscard]] Fingerprint content_of(const Fingerprint& stamp) const;

  /// A few of the places that hold the origin's product, with the file's own first.
  [[nodiscard]] std::vector<KnownValue> find(const Origin& origin) const;

  /// Of those made by this set of options.
  [[nodiscard]] std::set<Path> trusted_files() const;

  /// What the shards that this set of options made hold.
  struct Stock {
    std::int64_t images = 0;
    std::uint64_t bytes = 0;
    /// The images that lie in the first cache.
    std::int64_t in_place = 0;
    /// Of the files in the first cache that the ledger knows, whichever set of options made them.
    std::uint64_t known_bytes = 0;
  };
  [[nodiscard]] Stock stock() const;

  /// What `finish` was told of the source from which this manifest was built, or none.
  [[nodiscard]] Fingerprint source_fingerprint_of(std::string_view manifest) const;

  /// The members below need the cache's lock. They give notice of a failure, and throw nothing.
  /// This one notes a shard whose files are in place and sound.
  void record(const ShardRef& shard, const OpenPage& images, const OpenPage& masks);

  /// Notes all that the other caches' ledgers hold, whose shards have moved to the first.
  void adopt_others();

  /// After publishing: forgets all that was not noted again. `source fingerprint` may be none.
  void finish(std::string_view manifest, const Fingerprint& source_fingerprint);

 private:
  struct Head;
  struct Slot {
    std::uint64_t key = 0;
    std::uint32_t page = 0;
    std::uint32_t row = 0;

    auto operator<=>(const Slot&) const = default;
  };
  struct Page {
    std::string bytes;
    KnownFile file;

    [[nodiscard]] const Head& head() const;
    [[nodiscard]] std::span<const LedgerEntry> entries() const;
  };

  void take(const Path& cache, std::string bytes);
  [[nodiscard]] std::vector<Slot> index_by(Fingerprint LedgerEntry::* member) const;
  /// The first few with this value of `member`.
  [[nodiscard]] std::vector<Slot> look_up(Fingerprint LedgerEntry::* member,
                                          const Fingerprint& value) const;
  void write(std::span<const std::string_view> pages);

  std::vector<Path> caches_;
  Observer* observer_;
  Fingerprint software_ = fingerprint_software();
  Fingerprint pixel_options_;
  std::deque<Page> pages_;
  /// Pairs of a manifest's fingerprint and its source fingerprint, the newest first.
  std::vector<std::pair<Fingerprint, Fingerprint>> source_fingerprints_;
  std::set<std::string_view> known_;
  /// Made when first needed, which an unchanged folder of images never does.
  mutable std::once_flag indexed_;
  mutable std::vector<Slot> by_stamp_;
  mutable std::vector<Slot> by_product_;
  /// Known pages that were noted again. They wait for `finish`, so that builds that are cut short
  /// again and again do not pile up copies of them.
  std::vector<std::string_view> carried_;
  std::optional<LedgerFile> file_;
  bool failed_ = false;
};

}  // namespace dlcache

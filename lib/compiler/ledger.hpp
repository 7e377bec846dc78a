// Records which source files earlier builds compiled, and where they stored the results. It has a
// page for each column of files in a shard file, which it names by its content. It is only a hint:
// losing any of it costs nothing but time. Any thread may call the const members.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "compiler/ledger_file.hpp"
#include "compiler/origin.hpp"
#include "store/manifest.hpp"

namespace dlcache {

/// The Origin of one row of a shard file, as a page stores it.
struct LedgerEntry {
  /// This is zero if the file had been written too recently for its stamp to be stable.
  Fingerprint stamp;
  Fingerprint content;
  Fingerprint product;
  /// These two locate the entry's facts among those of its page.
  std::uint64_t facts_start = 0;
  std::uint64_t facts_size = 0;
};

/// The origins of the images or masks in a shard file that is being written, row by row.
class OpenPage {
 public:
  /// `facts` are whatever a later build needs beside the value's chunks in order to reuse it.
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
  /// Whether the file exists and has the right size.
  bool present = false;
  /// Whether the file is unchanged since it was known to be intact, and is not marked as damaged.
  bool trusted = false;
};

/// Where a stored image or mask lies. It points into the Ledger, which must outlive it.
struct KnownValue {
  const KnownFile* file = nullptr;
  std::int64_t row = 0;
  Bytes facts;
  /// Whether it came from the very file that was looked for, and not only from the same content.
  bool has_same_stamp = false;
};

class Ledger {
 public:
  /// Reads the pages that software with the same fingerprint wrote in `caches`, which are absolute
  /// paths. New pages go to the first cache. `observer` must outlive this.
  Ledger(std::vector<Path> caches, const BuildOptions& options, Observer& observer);

  [[nodiscard]] const Fingerprint& pixel_options() const { return pixel_options_; }

  /// Returns the fingerprint of the content of the file that had this stamp, or zero if unknown.
  [[nodiscard]] Fingerprint content_of(const Fingerprint& stamp) const;

  /// Returns a few of the places that hold the origin's product. Those of the same file come first.
  [[nodiscard]] std::vector<KnownValue> find(const Origin& origin) const;

  /// Returns the trusted shard files that were made with this build's pixel options.
  [[nodiscard]] std::set<Path> trusted_files() const;

  /// Totals over the existing shards that were made with this build's pixel options.
  struct Totals {
    std::int64_t images = 0;
    std::uint64_t bytes = 0;
    /// This counts the images that lie in the first cache.
    std::int64_t in_place = 0;
    /// This is the size of all the known files in the first cache, whichever options made them.
    std::uint64_t known_bytes = 0;
  };
  [[nodiscard]] Totals totals() const;

  /// Returns the source fingerprint that `finish` was given with this manifest, or zero.
  [[nodiscard]] Fingerprint source_fingerprint_of(std::string_view manifest) const;

  /// Records a shard whose files are in place and intact. This and the next two methods need the
  /// cache's lock. If they cannot write, they tell the observer instead of throwing.
  void record(const ShardRef& shard, std::span<const OpenPage> of_pixels,
              std::span<const OpenPage> of_annotations);

  /// Records all that the other caches' ledgers hold, once their shards have moved to the first.
  void adopt_others();

  /// Call this after publishing. It forgets every page that was not recorded again.
  /// `source_fingerprint` is zero if there is none.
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
  /// Returns the first few entries that have this value of `member`.
  [[nodiscard]] std::vector<Slot> look_up(Fingerprint LedgerEntry::* member,
                                          const Fingerprint& value) const;
  void write(std::span<const std::string_view> pages);

  std::vector<Path> caches_;
  Observer* observer_;
  Fingerprint software_ = fingerprint_software();
  Fingerprint pixel_options_;
  std::deque<Page> pages_;
  /// Each pair is a manifest's fingerprint and its source fingerprint. The newest comes first.
  std::vector<std::pair<Fingerprint, Fingerprint>> source_fingerprints_;
  std::set<std::string_view> known_;
  /// The indexes are made on first use. An unchanged folder of images never needs them.
  mutable std::once_flag indexed_;
  mutable std::vector<Slot> by_stamp_;
  mutable std::vector<Slot> by_product_;
  /// These known pages were recorded again. They are written only by `finish`, so that builds that
  /// are interrupted again and again do not pile up copies of them.
  std::vector<std::string_view> carried_;
  std::optional<LedgerFile> file_;
  bool failed_ = false;
};

}  // namespace dlcache

#include "compiler/ledger.hpp"

#include <algorithm>

#include "store/damage.hpp"

namespace dlcache {
namespace {

/// More than one, since a place may be damaged; and few, since all of a dataset may be one image.
constexpr std::size_t kMaxPlaces = 4;

template <typename T>
std::string_view text_of_values(std::span<const T> values) {
  static_assert(std::has_unique_object_representations_v<T>);
  return text_of(std::as_bytes(values));
}

}  // namespace

// NOLINTNEXTLINE(performance-enum-size): a smaller one would leave padding in a page.
enum class PageKind : std::uint64_t { pixels, annotations, source_fingerprint };

/// A page is this, its entries, and their facts. No other software reads it, so it has no version.
struct Ledger::Head {
  Fingerprint software;
  PageKind kind = PageKind::source_fingerprint;
  /// A source fingerprint's page has the source fingerprint and the manifest's fingerprint in these
  /// two.
  Fingerprint pixel_options;
  Fingerprint stamp;
  std::array<char, 32> checksum = {};
  std::uint64_t size = 0;
  std::int64_t rows = 0;
  std::uint64_t entries = 0;
};

const Ledger::Head& Ledger::Page::head() const {
  return *reinterpret_cast<const Head*>(bytes.data());
}

std::span<const LedgerEntry> Ledger::Page::entries() const {
  return {reinterpret_cast<const LedgerEntry*>(&head() + 1), head().entries};
}

void OpenPage::add(const Origin& origin, Bytes facts) {
  auto start = starts_.find(text_of(facts));
  if (start == starts_.end()) {
    start = starts_.emplace(text_of(facts), facts_.size()).first;
    facts_ += text_of(facts);
  }
  entries_.push_back({origin.stamp.is_stable ? origin.stamp.value : Fingerprint(), origin.content,
                      origin.product, start->second, facts.size()});
}

Ledger::Ledger(std::vector<Path> caches, const BuildOptions& options, Observer& observer)
    : caches_(std::move(caches)),
      observer_(&observer),
      pixel_options_(fingerprint_pixel_options(options)) {
  const auto heartbeat = [&] { observer.progress("reading the record of earlier builds", 0, 0); };
  for (const Path& cache : caches_) {
    for (const Path& file : ledger_files(cache)) {
      for (std::string& bytes : read_ledger_file(file, heartbeat)) {
        heartbeat();
        take(cache, std::move(bytes));
      }
    }
  }
  std::set<Path> trusted;
  for (const Page& page : pages_) {
    if (page.file.trusted) {
      trusted.insert(*page.file.path);
    }
  }
  for (Page& page : pages_) {
    page.file.trusted = trusted.contains(*page.file.path);
  }
}

void Ledger::take(const Path& cache, std::string bytes) {
  Page page{std::move(bytes), {}};
  if (page.bytes.size() < sizeof(Head) || page.head().software != software_ ||
      known_.contains(page.bytes)) {
    return;
  }
  const Head head = page.head();
  if (head.kind == PageKind::source_fingerprint) {
    source_fingerprints_.emplace_back(head.stamp, head.pixel_options);
    return;
  }
  KnownFile& file = page.file;
  file.cache = cache;
  file.ref = {head.kind == PageKind::pixels ? FileRef::kPixels : FileRef::kAnnotations,
              {head.checksum.begin(), head.checksum.end()},
              head.size};
  file.path = std::make_shared<const Path>(file.ref.in(cache));
  file.rows = head.rows;
  std::error_code error;
  file.present = std::filesystem::file_size(*file.path, error) == head.size;
  file.trusted = file.present && head.stamp != Fingerprint() &&
                 stamp_shard(*file.path) == head.stamp && !is_marked_damaged(*file.path);
  known_.insert(pages_.emplace_back(std::move(page)).bytes);
}

std::vector<Ledger::Slot> Ledger::index_by(Fingerprint LedgerEntry::* member) const {
  std::vector<Slot> slots;
  for (std::uint32_t number = 0; const Page& page : pages_) {
    // A file that is gone still tells the contents of its sources.
    const bool useful = member == &LedgerEntry::stamp || page.file.present;
    for (std::uint32_t row = 0; useful && row < page.entries().size(); ++row) {
      slots.push_back({(page.entries()[row].*member).low, number, row});
    }
    ++number;
  }
  std::ranges::sort(slots);
  return slots;
}

std::vector<Ledger::Slot> Ledger::look_up(Fingerprint LedgerEntry::* member,
                                          const Fingerprint& value) const {
  std::call_once(indexed_, [&] {
    by_stamp_ = index_by(&LedgerEntry::stamp);
    by_product_ = index_by(&LedgerEntry::product);
  });
  const std::vector<Slot>& slots = member == &LedgerEntry::stamp ? by_stamp_ : by_product_;
  std::vector<Slot> found;
  for (auto slot = std::ranges::lower_bound(slots, value.low, {}, &Slot::key);
       value != Fingerprint() && slot != slots.end() && slot->key == value.low &&
       found.size() < kMaxPlaces;
       ++slot) {
    if (pages_[slot->page].entries()[slot->row].*member == value) {
      found.push_back(*slot);
    }
  }
  return found;
}

Fingerprint Ledger::content_of(const Fingerprint& stamp) const {
  const std::vector<Slot> slots = look_up(&LedgerEntry::stamp, stamp);
  return slots.empty() ? Fingerprint() : pages_[slots[0].page].entries()[slots[0].row].content;
}

std::vector<KnownValue> Ledger::find(const Origin& origin) const {
  std::vector<KnownValue> values;
  const auto add = [&](const std::vector<Slot>& slots) {
    for (const Slot& slot : slots) {
      const Page& page = pages_[slot.page];
      const LedgerEntry& entry = page.entries()[slot.row];
      const Bytes facts = bytes_of(page.bytes).subspan(sizeof(Head) + page.entries().size_bytes());
      if (entry.product == origin.product && page.file.present) {
        values.push_back({&page.file, slot.row, facts.subspan(entry.facts_start, entry.facts_size),
                          entry.stamp == origin.stamp.value && entry.stamp != Fingerprint()});
      }
    }
  };
  add(look_up(&LedgerEntry::stamp, origin.stamp.value));
  if (values.empty() || !values[0].file->trusted) {
    add(look_up(&LedgerEntry::product, origin.product));
  }
  return values;
}

std::set<Path> Ledger::trusted_files() const {
  std::set<Path> paths;
  for (const Page& page : pages_) {
    if (page.file.trusted && page.head().pixel_options == pixel_options_) {
      paths.insert(*page.file.path);
    }
  }
  return paths;
}

Ledger::Totals Ledger::totals() const {
  Totals totals;
  std::set<Path> counted;
  std::set<Path> known;
  for (const Page& page : pages_) {
    const KnownFile& file = page.file;
    if (file.present && file.cache == caches_[0] && known.insert(*file.path).second) {
      totals.known_bytes += file.ref.size;
    }
    if (file.present && page.head().pixel_options == pixel_options_ &&
        counted.insert(*file.path).second) {
      const std::int64_t images = page.head().kind == PageKind::pixels ? file.rows : 0;
      totals.images += images;
      totals.in_place += file.cache == caches_[0] ? images : 0;
      totals.bytes += file.ref.size;
    }
  }
  return totals;
}

Fingerprint Ledger::source_fingerprint_of(std::string_view manifest) const {
  const auto found = std::ranges::find(source_fingerprints_, fingerprint_bytes(bytes_of(manifest)),
                                       &std::pair<Fingerprint, Fingerprint>::first);
  return found == source_fingerprints_.end() ? Fingerprint() : found->second;
}

void Ledger::record(const ShardRef& shard, std::span<const OpenPage> of_pixels,
                    std::span<const OpenPage> of_annotations) {
  const auto page_of = [&](PageKind kind, const FileRef& ref, const OpenPage& open) {
    Head head{software_, kind,     pixel_options_, stamp_shard(ref.in(caches_[0])),
              {},        ref.size, shard.samples,  open.entries_.size()};
    std::ranges::copy(ref.checksum, head.checksum.begin());
    return fmt::format("{}{}{}", text_of_values<Head>({&head, 1}),
                       text_of_values<LedgerEntry>(open.entries_), open.facts_);
  };
  std::vector<std::string> pages;
  if (shard.pixels) {
    for (const OpenPage& open : of_pixels) {
      pages.push_back(page_of(PageKind::pixels, *shard.pixels, open));
    }
  }
  for (const OpenPage& open : of_annotations) {
    pages.push_back(page_of(PageKind::annotations, shard.annotations, open));
  }
  std::vector<std::string_view> fresh;
  for (const std::string& page : pages) {
    if (const auto known = known_.find(page); known != known_.end()) {
      carried_.push_back(*known);
    } else {
      fresh.emplace_back(page);
    }
  }
  write(fresh);
}

void Ledger::adopt_others() {
  for (const Page& page : pages_) {
    if (page.file.cache != caches_[0]) {
      carried_.emplace_back(page.bytes);
    }
  }
}

void Ledger::finish(std::string_view manifest, const Fingerprint& source_fingerprint) {
  const Head head{software_, PageKind::source_fingerprint, source_fingerprint,
                  fingerprint_bytes(bytes_of(manifest))};
  std::vector<std::string_view> pages = std::exchange(carried_, {});
  pages.push_back(text_of_values<Head>({&head, 1}));
  write(pages);
  if (file_ && !failed_) {
    file_->remove_older_files();
  }
}

void Ledger::write(std::span<const std::string_view> pages) {
  if (failed_ || pages.empty()) {
    return;
  }
  try {
    (file_ ? *file_ : file_.emplace(caches_[0])).append(pages);
  } catch (const Error& error) {
    failed_ = true;
    observer_->notice(fmt::format(
        "{}. The cache is not affected, but the next build will repeat some work", error.what()));
  }
}

}  // namespace dlcache

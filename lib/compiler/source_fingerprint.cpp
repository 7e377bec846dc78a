#include "compiler/source_fingerprint.hpp"

#include "compiler/fit_labels.hpp"
#include "sources/escape.hpp"
#include "store/rows.hpp"

namespace dlcache {
namespace {

constexpr std::size_t kBatchItems = 512;

/// A source fingerprint is the sum of these, and of `fingerprint_item` for the items that are
/// skipped.
Fingerprint share_of(std::int64_t position, const SourceItem& item, const Stamp& image,
                     const Stamp& mask, std::span<const Fingerprint> paired_stamps,
                     const Fingerprint& labels) {
  return fingerprint(fingerprint_item(position, item), image.value, mask.value, paired_stamps,
                     labels);
}

/// Sums items' shares on the pool, since examining a file may wait for a server.
class ItemScanner {
 public:
  ItemScanner(const Reuse& reuse, int jobs, Heartbeat heartbeat)
      : reuse_(&reuse),
        max_pending_(std::size_t{4} * static_cast<std::size_t>(jobs)),
        heartbeat_(std::move(heartbeat)),
        queue_(jobs) {}
  ItemScanner(const ItemScanner&) = delete;
  ItemScanner& operator=(const ItemScanner&) = delete;
  ~ItemScanner() { queue_.drain(); }

  void add(std::int64_t position, SourceItem item) {
    items_.emplace_back(position, std::move(item));
    if (items_.size() == kBatchItems) {
      start_batch(max_pending_);
    }
  }

  Fingerprint finish() {
    start_batch(0);
    return sum_;
  }

 private:
  using Items = std::vector<std::pair<std::int64_t, SourceItem>>;

  struct Batch final : Job {
    Batch(const Reuse& known, Items all) : reuse(&known), items(std::move(all)) {}

    std::size_t prepare() override {
      for (const auto& [position, item] : items) {
        const Stamp image =
            item.records != nullptr ? item.records->stamp(item.record) : item.image().stamp();
        const Stamp mask = item.mask_file.empty() ? Stamp() : item.mask().stamp();
        const auto facts = item.annotations ? reuse->facts_of(image) : std::nullopt;
        if (item.problem.empty()) {
          std::vector<Fingerprint> paired(item.paired_files.size());
          for (std::size_t i = 0; i < paired.size(); ++i) {
            paired[i] = item.paired(i).stamp().value;
          }
          sum += share_of(
              position, item, image, mask, paired,
              facts ? fingerprint_labels(fit_labels(item, facts->prepared)) : Fingerprint());
        }
      }
      return 0;
    }

    const Reuse* reuse;
    Items items;
    Fingerprint sum;
  };

  /// Then waits until at most `running` are left.
  void start_batch(std::size_t running) {
    queue_.push(batches_.emplace_back(std::make_shared<Batch>(*reuse_, std::exchange(items_, {}))));
    items_.reserve(kBatchItems);
    for (; batches_.size() > running; batches_.pop_front()) {
      while (!queue_.wait(*batches_.front(), std::chrono::milliseconds(100))) {
        heartbeat_();
      }
      batches_.front()->rethrow();
      sum_ += batches_.front()->sum;
    }
  }

  const Reuse* reuse_;
  std::size_t max_pending_;
  Heartbeat heartbeat_;
  JobQueue queue_;
  Items items_;
  std::deque<std::shared_ptr<Batch>> batches_;
  Fingerprint sum_;
};

/// Throws Error for a damaged list of a split.
bool has_sound_files(const Path& cache, const Manifest& manifest, const Ledger& ledger) {
  for (const auto& [name, split] : manifest.splits) {
    Rows::of_split(cache, split, manifest.samples());
  }
  const std::set<Path> trusted = ledger.trusted_files();
  return std::ranges::all_of(manifest.files(), [&](const FileRef& ref) {
    return ref.extension == FileRef::kSplit || trusted.contains(ref.in(cache));
  });
}

/// None if the files that were `skipped` would not be skipped again, for the same reasons.
Fingerprint fingerprint_source(const Source& source, const Json& skipped, Fingerprint sum,
                               const Ledger& ledger, const BuildOptions& options,
                               Observer& observer) {
  const SourceSummary& summary = source.summary();
  std::int64_t position = 0;
  const auto heartbeat = [&] { observer.progress("comparing", position, summary.items); };
  const Reuse reuse(ledger, summary.fields);
  ItemScanner scanner(reuse, options.jobs, heartbeat);
  std::vector<SourceItem> retries;
  source.for_each([&](SourceItem item) {
    if (retries.size() < skipped.size() && skipped[retries.size()].at("key") == as_utf8(item.key)) {
      sum += fingerprint_item(position, item);
      retries.push_back(std::move(item));
    } else {
      scanner.add(position, std::move(item));
    }
    ++position;
    heartbeat();
  });
  sum += scanner.finish();

  // Only now: a stream's jobs may hold every worker until this thread takes their results.
  std::size_t tried = 0;
  std::size_t alike = 0;
  const auto compare = [&](const CompiledImage& image) {
    alike += skipped[tried++].at("reason") == image.item.problem ? 1U : 0U;
  };
  ImageStream retry(options, summary.fields, {options.codec}, compare, heartbeat, &reuse);
  for (SourceItem& item : retries) {
    retry.push(std::move(item));
  }
  retry.finish();
  return alike == skipped.size() && position == summary.items ? sum : Fingerprint();
}

}  // namespace

void SourceFingerprint::add(const CompiledImage& image) {
  const SourceItem& item = image.item;
  if (!item.problem.empty()) {
    sum_ += fingerprint_item(position_++, item);
    return;
  }
  std::vector<Fingerprint> paired;
  for (const PairedFile& file : image.paired) {
    paired.push_back(file.origin.stamp.value);
    is_stable_ &= file.origin.stamp.is_stable;
  }
  sum_ +=
      share_of(position_++, item, image.origin.stamp,
               item.mask_file.empty() ? Stamp() : image.mask_origin.stamp, paired, image.labels);
  is_stable_ &=
      image.origin.stamp.is_stable && (item.mask_file.empty() || image.mask_origin.stamp.is_stable);
}

std::optional<Manifest> find_current(const Path& cache, const Source& source,
                                     const Fingerprint& build_fingerprint, const Ledger& ledger,
                                     const BuildOptions& options, Observer& observer) try {
  const std::string text = read_manifest_text(cache);
  const Fingerprint then = ledger.source_fingerprint_of(text);
  if (then == Fingerprint() || source.summary().access == Access::once) {
    return std::nullopt;
  }
  Manifest manifest = parse_manifest(text, cache);
  if (!has_sound_files(cache, manifest, ledger) ||
      fingerprint_source(source, manifest.build.at("skipped"), build_fingerprint, ledger, options,
                         observer) != then) {
    return std::nullopt;
  }
  return manifest;
} catch (const Error&) {
  return std::nullopt;  // The build repairs it, or says what is wrong.
}

}  // namespace dlcache

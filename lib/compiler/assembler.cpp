#include "compiler/assembler.hpp"

#include "compiler/scene.hpp"
#include "decode/nodata.hpp"
#include "decode/target_image.hpp"
#include "sources/escape.hpp"
#include "store/shard_ends.hpp"

namespace dlcache {

Manifest start_manifest(const SourceSummary& summary, const BuildOptions& options,
                        const CompiledImage& image) {
  Manifest manifest;
  manifest.fields = stored_fields(image.fields, options.codec, options.quality);
  manifest.classes = summary.classes;
  const auto add_lists = [&](const auto& lists) {
    for (const auto& [name, list] : lists) {
      if (!list.empty()) {
        manifest.metadata[name] = list;
      }
    }
  };
  add_lists(summary.name_lists);
  add_lists(summary.number_lists);
  if (image.prepared.nodata) {
    manifest.metadata["nodata"] = nodata_to_json(image.prepared.nodata);
  }
  for (std::size_t i = 0; i < image.paired.size(); ++i) {
    if (summary.fields.paired[i].kind == Kind::image) {
      manifest.metadata["target_scale"] =
          scale_between(image.prepared, image.paired[i].facts.prepared);
    }
  }
  return manifest;
}

// Even a build that an unreadable file has doomed goes on writing, for the next one to reuse.
void Assembler::add(CompiledImage& image, const Heartbeat& heartbeat) {
  ++seen_;
  const SourceItem& item = image.item;
  if (!item.problem.empty()) {
    skip(item);
    return;
  }
  CacheWriter& writer =
      writer_ ? *writer_
              : writer_.emplace(*transaction_, start_manifest(*summary_, *options_, image));
  use_values(
      image, *options_, summary_->fields, heartbeat,
      [&](std::span<const EncodedValue> values) { writer.add(values, item.key, item.splits); });
  if (!item.problem.empty()) {
    skip(item);
    return;
  }
  counts_.add(image);
  note_origins(image);
  if (ends_shard(item.key, image.raw_bytes)) {
    writer.end_shard();
  }
  record_finished_shard();
}

void Assembler::note_origins(const CompiledImage& image) {
  std::size_t pixel_page = 0;
  std::size_t annotation_page = 0;
  const auto next_page = [&](Kind kind) -> OpenPage& {
    std::vector<OpenPage>& pages = kind == Kind::image ? pixel_pages_ : annotation_pages_;
    const std::size_t number = (kind == Kind::image ? pixel_page : annotation_page)++;
    return number < pages.size() ? pages[number] : pages.emplace_back();
  };
  OpenPage& images = next_page(Kind::image);
  // Even an empty page tells the next build that the file of annotations is intact.
  OpenPage& masks = next_page(Kind::mask);
  if (image.item.records != nullptr) {
    images.add(image.origin, bytes_of(image.record_facts));
    masks.add(image.mask_origin, bytes_of(image.record_facts));
  } else {
    images.add(image.origin, bytes_of(pack_facts({image.prepared, image.fields[0].dtype})));
  }
  if (summary_->fields.has_mask()) {
    masks.add(image.mask_origin, std::as_bytes(std::span(image.mask_values)));
  }
  for (std::size_t i = 0; const auto& [facts, origin] : image.paired) {
    next_page(summary_->fields.paired[i++].kind).add(origin, bytes_of(pack_facts(facts)));
  }
}

void Assembler::skip(const SourceItem& item) {
  constexpr std::size_t kMaxRemedies = 4;
  skipped_.emplace_back(item.key, item.problem);
  for (const Remedy& remedy : item.remedies) {
    if (remedies_.size() < kMaxRemedies && std::ranges::count(remedies_, remedy) == 0) {
      remedies_.push_back(remedy);
    }
  }
}

void Assembler::record_finished_shard() {
  if (writer_ && writer_->manifest().shards.size() > recorded_shards_) {
    ledger_->record(writer_->manifest().shards[recorded_shards_++], std::exchange(pixel_pages_, {}),
                    std::exchange(annotation_pages_, {}));
    transaction_->spare();
  }
}

void Assembler::check_readable(const Path& source) const {
  const std::optional<BuildPart>& part = options_->part;
  const bool empty = !writer_ || writer_->samples() == 0;
  if ((!empty || part) && (options_->on_error == OnError::skip || skipped_.empty())) {
    return;
  }
  std::string list;
  for (const auto& [key, reason] : skipped_) {
    list += fmt::format("  {}: {}\n", quote(key), reason);
  }
  std::vector<Remedy> remedies = remedies_;
  const bool has_files = summary_->fields.records.empty();
  const std::string repair =
      has_files ? "Fix or delete " + plural(skipped_.size(), "this file", "these files")
                : "Fix " + plural(skipped_.size(), "this sample", "these samples");
  if (!empty || part) {
    remedies.insert(remedies.begin(),
                    {repair + ". Or, to skip " + plural(skipped_.size(), "it", "them"),
                     {{"on_error", "skip"}}});
  }
  fail_with(remedies, "{} of {} {}{} {} cannot be read:\n{}No {} was written{}", skipped_.size(),
            counted(seen_, has_files ? "file" : "sample"),
            part ? "of part " + part->name() + " " : "", has_files ? "under" : "in",
            quote(source.native()), list, part ? "part" : "cache",
            remedies.empty() ? ". " + repair : "");
}

Manifest Assembler::commit(const Path& source, std::optional<PartPlan> plan) {
  if (!writer_) {
    // A part may be empty, but a manifest needs a field.
    CompiledImage none;
    none.fields = {fields::image("image")};
    writer_.emplace(*transaction_, start_manifest(*summary_, *options_, none));
  }
  CacheWriter& writer = *writer_;
  writer.end_shard();
  record_finished_shard();
  Json skipped = Json::array();
  for (const auto& [key, reason] : skipped_) {
    skipped.push_back({{"key", as_utf8(key)}, {"reason", reason}});
  }
  BuildOptions effective = *options_;
  effective.source = summary_->options;
  Json record = {
      {"source", as_utf8(source_to_record(source, *options_))},
      {"options", record_options(effective)},
      {"skipped", std::move(skipped)},
      {"notices", summary_->notices},
  };
  counts_.record(record);
  if (plan) {
    JsonMembers members;
    plan->walk(members);
    record["part"] = members.written();
  }
  writer.commit(record, false);
  return writer.manifest();
}

}  // namespace dlcache

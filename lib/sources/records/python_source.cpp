#include "sources/records/python_source.hpp"

#include <atomic>
#include <set>

#include "base/byte_views.hpp"
#include "sources/paths.hpp"
#include "sources/records/python_link.hpp"
#include "sources/skipping.hpp"
#include "sources/text.hpp"
#include "store/schema.hpp"

namespace dlcache {
namespace {

/// A run of records that share their files and their split.
struct RecordGroup {
  /// This is the index of its first record.
  std::int64_t start = 0;
  /// Each record's number within the group is added to this, unless records are derived.
  std::string key;
  std::string split;
  std::int64_t video = -1;
  /// These two are digests. The first covers what decides the records beside the files, and is
  /// empty if that is unknown. The second covers the light fields, or a sample of the records.
  std::string version;
  std::string labels;
  std::vector<std::string> files;
  /// This was taken before any of the records was read, unless they are derived.
  Stamp stamp;

  [[nodiscard]] Stamp stamp_now() const {
    if (version.empty()) {
      return {};
    }
    Stamp all = {fingerprint(version), true};
    for (const std::string& file : files) {
      const Stamp one = stamp_file(file);
      all = {fingerprint(all.value, one.value),
             all.is_stable && (one.is_stable || !may_exist(file))};
    }
    return all;
  }
};

RecordField parse_record_field(const Json& json) {
  RecordField field;
  field.field = field_from_json(json.at("field"));
  JsonMembers members(json, "a field");
  members("is_open", field.is_open);
  members("is_light", field.is_light);
  members("may_be_coordinates", field.may_be_coordinates);
  members("box_format", field.box_format);
  return field;
}

RecordValue parse_record_value(const Json& described, std::string blob) {
  using enum RecordValue::Form;
  RecordValue value;
  const auto& form = described.at(0).get_ref<const std::string&>();
  if (form == "path") {
    // The path is the record's own, so a missing file is that record's fault.
    if (blob.find('\0') != std::string::npos || !is_file(blob)) {
      fail("the file {} does not exist", quote(blob));
    }
    value.form = file;
    value.file = open_file(blob);
  } else if (form == "file") {
    value.form = file;
    value.file = std::make_shared<MemoryReader>("its image", std::move(blob));
  } else {
    const RecordValue::Form held = form == "picture" ? picture : array;
    value.form = form == "rows" ? rows : held;
    value.dtype = parse_name<DType>(described.at(1).get<std::string>(), "dtype");
    const Shape shape = described.at(2);
    if (shape.size() > kMaxAxes) {
      fail("a value has more than {} axes", kMaxAxes);
    }
    value.shape = Extents(shape);
    value.bytes = std::move(blob);
  }
  return value;
}

class PythonSource final : public Source, private RecordReader {
 public:
  PythonSource(const Path& path, const Path& folder, std::span<const Path> files,
               const SourceOptions& options, const Heartbeat& heartbeat)
      : link_(options.sockets, options.jobs) {
    SourceOptions given = options;
    JsonMembers members;
    members("format", given.format);
    members("class_order", given.class_order);
    members("label_column", given.label_column);
    members("jobs", given.jobs);
    walk_record_options(given, members);
    LinkMessage request{{{"ask", "describe"}, {"options", members.written()}}, {path, folder}};
    request.blobs.insert(request.blobs.end(), files.begin(), files.end());
    const LinkMessage reply = link_.ask(request, heartbeat);
    describe(reply.head, options);
    list(reply.blobs.at(0), heartbeat);
  }

  void for_each(const std::function<void(SourceItem)>& visit) const override {
    const bool is_counted = summary().items != kUncounted;
    for (std::int64_t index = 0; index < (is_counted ? summary().items : end_.load()); ++index) {
      const RecordGroup& group = group_of(index);
      SourceItem item;
      item.key = is_derived_ ? group.key : fmt::format("{}{}", group.key, index - group.start);
      item.file = item.key;
      item.splits = {group.split};
      item.video = group.video;
      item.values = {group.labels};
      item.records = this;
      item.record = index;
      visit(std::move(item));
    }
  }

 private:
  void describe(const Json& head, const SourceOptions& options) {
    SourceSummary& all = summary();
    all.options = options;
    all.format = options.format.value_or(kPythonFormat);
    JsonMembers members(head, "the source's description");
    members("description", all.description);
    members("classes", all.classes);
    members("notices", all.notices);
    members("access", all.access);
    members("is_derived", is_derived_);
    members("has_original_size", all.fields.has_original_size);
    all.fields.record_classes = all.classes.size();
    all.name_lists = head.at("name_lists");
    all.fields.mask_threshold = options.mask_threshold.value_or(0);
    std::ranges::transform(head.at("fields"), std::back_inserter(all.fields.records),
                           parse_record_field);
    check_fields(all.fields.record_fields());
  }

  /// The listing is a series of words that each end in a zero byte, since names may be any bytes.
  void list(std::string_view listing, const Heartbeat& heartbeat) {
    const auto word = [&] {
      const std::string_view next = listing.substr(0, listing.find('\0'));
      listing.remove_prefix(next.size() + 1);
      return std::string(next);
    };
    const auto number = [&] { return parse_number<std::int64_t>(word()).value_or(0); };
    std::set<std::string> splits;
    while (!listing.empty()) {
      heartbeat();
      RecordGroup& group = groups_.emplace_back();
      group.start = summary().items;
      summary().items += number();
      group.key = word();
      group.split = word();
      group.video = number();
      group.version = word();
      group.labels = word();
      group.files.resize(static_cast<std::size_t>(number()));
      std::ranges::generate(group.files, word);
      group.stamp = is_derived_ ? Stamp() : group.stamp_now();
      splits.insert(group.split);
    }
    summary().splits.assign(splits.begin(), splits.end());
  }

  [[nodiscard]] const RecordGroup& group_of(std::int64_t index) const {
    return *(std::ranges::upper_bound(groups_, index, {}, &RecordGroup::start) - 1);
  }

  [[nodiscard]] Stamp stamp(std::int64_t index) const override {
    const RecordGroup& group = group_of(index);
    if (is_derived_ || group.version.empty()) {
      return group.stamp_now();
    }
    return {fingerprint(group.stamp.value, index - group.start), group.stamp.is_stable};
  }

  [[nodiscard]] Fingerprint hash_inputs(std::int64_t index,
                                        const Heartbeat& heartbeat) const override {
    if (!is_derived_) {
      return {};
    }
    const RecordGroup& group = group_of(index);
    Fingerprint all = fingerprint(group.version);
    for (const std::string& file : group.files) {
      // Some formats are folders, which only their stamp can stand for.
      all = fingerprint(all, is_file(file) ? fingerprint_file(File::open_regular(file), heartbeat)
                                           : stamp_file(file).value);
    }
    return all;
  }

  [[nodiscard]] std::optional<RecordValues> read(std::int64_t index, bool only_light,
                                                 const Heartbeat& heartbeat) const override {
    if (index >= end_) {
      return std::nullopt;
    }
    LinkMessage reply =
        link_.ask({{{"ask", "read"}, {"index", index}, {"only_light", only_light}}}, heartbeat);
    if (reply.head.contains("end")) {
      end_ = reply.head["end"].get<std::int64_t>();
      return std::nullopt;
    }
    if (const RecordGroup& group = group_of(index);
        !is_derived_ && group.stamp_now().value != group.stamp.value) {
      fail_lost(fmt::format("{} changed while it was being read", quote_all(group.files)));
    }
    RecordValues record;
    for (const Json& described : reply.head.at("values")) {
      record.push_back(parse_record_value(described, std::move(reply.blobs.at(record.size()))));
    }
    return record;
  }

  void read_rows(std::int64_t index, std::size_t field, Slice rows, std::span<std::byte> out,
                 const Heartbeat& heartbeat) const override {
    const LinkMessage reply = link_.ask(
        {{{"ask", "rows"}, {"index", index}, {"field", field}, {"rows", {rows.start, rows.stop}}}},
        heartbeat);
    if (reply.blobs.at(0).size() != out.size()) {
      fail_lost(fmt::format("the shape of sample {} changed while it was being read", index));
    }
    copy_from(bytes_of(reply.blobs[0]), 0, out);
  }

  mutable PythonLink link_;
  /// Whether each record is a group of its own, and is computed from that group's files.
  bool is_derived_ = false;
  std::vector<RecordGroup> groups_;
  /// This is the number of records in a source that could not be counted, once that is known.
  mutable std::atomic<std::int64_t> end_ = INT64_MAX;
};

}  // namespace

std::unique_ptr<Source> open_python_source(const Path& path, const Path& folder,
                                           std::span<const Path> files,
                                           const SourceOptions& options,
                                           const Heartbeat& heartbeat) {
  return std::make_unique<PythonSource>(path, folder, files, options, heartbeat);
}

}  // namespace dlcache
